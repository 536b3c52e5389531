#include "io/visibilities/part_choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "fringekit/core/error.hpp"
#include "fringekit/io/selection.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

std::string list_fields(const VisibilitySet& set) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::string> labels;
  for (const auto& part : set.parts) {
    if (labels.empty() || labels.back() != field_label(part->header())) labels.push_back(field_label(part->header()));
  }
  const std::size_t listed = std::min(labels.size(), most_listed);
  return fmt::format("{}{}", fmt::join(labels.begin(), labels.begin() + static_cast<std::ptrdiff_t>(listed), ", "),
                     listed < labels.size() ? fmt::format(" and {} more", labels.size() - listed) : "");
}

/// Empty for all the fields. A number is taken before a name, which may be one too.
std::optional<int> choose_field(const VisibilitySet& set, const std::optional<std::string>& typed, AllFields all) {
  const char* const or_all = all == AllFields::allowed ? ", or all" : "";
  if (!typed) {
    const int first = set.parts.front()->header().field;
    if (set.parts.back()->header().field == first) return first;
    if (all == AllFields::allowed) {
      throw InputError(fmt::format("has several fields; choose one with --field: {}{}", list_fields(set), or_all));
    }
    warn(fmt::format("imaging field {}; --field chooses among {}", field_label(set.parts.front()->header()),
                     list_fields(set)));
    return first;
  }
  const std::optional<double> number = number_in(*typed);
  std::set<int> named;
  for (const auto& part : set.parts) {
    if (number == part->header().field) return part->header().field;
    if (lower_case(part->header().field_name) == lower_case(*typed)) named.insert(part->header().field);
  }
  if (named.size() == 1) return *named.begin();
  if (all == AllFields::allowed && lower_case(*typed) == "all") return std::nullopt;
  throw InputError(fmt::format("--field is {}; expected exactly one of the file's: {}{}", excerpt(*typed),
                               list_fields(set), or_all));
}

}  // namespace

std::string field_label(const VisibilityHeader& header) {
  return header.field_name.empty() ? std::to_string(header.field)
                                   : fmt::format("{} ({})", header.field, header.field_name);
}

std::vector<std::size_t> choose_parts(const VisibilitySet& set, const std::optional<std::string>& field,
                                      const std::optional<std::string>& window, AllFields all_fields) {
  const std::optional<int> chosen_field = choose_field(set, field, all_fields);
  const bool every_window = !window || lower_case(*window) == "all";
  const std::optional<double> number = number_in(window.value_or(""));
  std::vector<std::size_t> chosen;
  std::set<int> windows;
  for (std::size_t part = 0; part < set.parts.size(); ++part) {
    const VisibilityHeader& header = set.parts[part]->header();
    if (chosen_field && header.field != *chosen_field) continue;
    windows.insert(header.window);
    if (every_window || number == header.window) chosen.push_back(part);
  }
  if (!chosen.empty()) return chosen;
  throw InputError(fmt::format("--window is {}; expected one of the field's: {}", excerpt(window.value_or("")),
                               fmt::join(windows, ", ")));
}

}  // namespace fringekit::detail

std::vector<fringekit::VisibilitySource*> fringekit::choose_windows(const VisibilitySet& set,
                                                                    const std::optional<std::string>& field,
                                                                    const std::optional<std::string>& window) {
  std::vector<VisibilitySource*> windows;
  for (const std::size_t part : detail::choose_parts(set, field, window, detail::AllFields::refused)) {
    windows.push_back(set.parts[part].get());
  }
  if (const std::string& fault = windows.front()->header().fault; !fault.empty()) throw InputError(fault);
  return windows;
}
