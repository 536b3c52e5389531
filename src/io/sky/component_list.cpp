// Lists with a format line: those of WSClean and makesourcedb, and the named columns of OSKAR and the SKA.

#include <fmt/format.h>

#include <algorithm>

#include "io/sky/component_row.hpp"
#include "io/sky/formats.hpp"

namespace fringekit::detail::sky {
namespace {

/// A format line behind `#` counts only if it names a position, since it may be prose.
std::optional<ComponentColumns> format_of(std::string_view line) {
  const auto comment = comment_of(line);
  auto columns = ComponentColumns::from_format_line(comment.value_or(line));
  return comment && columns && !columns->has_right_ascension() ? std::nullopt : columns;
}

/// A table's own heading serves as a format line where its names, ra_deg and dec_deg, settle the unit of positions.
std::optional<ComponentColumns> heading_of(std::string_view line) {
  if (comment_of(line) || count_numbers(line) > 0) return std::nullopt;
  ComponentColumns columns = ComponentColumns::from_heading(line);
  const auto is_spelt_out = [&](Quantity quantity) {
    return columns.has(quantity) && columns.all()[columns.find(quantity).front()].oskar_only;
  };
  if (!is_spelt_out(Quantity::ra_degrees) || !is_spelt_out(Quantity::dec_degrees)) return std::nullopt;
  return columns;
}

void check_format_line(const TextFile& file, const ComponentColumns& columns) {
  try {
    columns.check();
  } catch (const BadText& problem) {
    file.fail(problem.what());
  }
  Fields unknown;
  for (const std::size_t column : columns.find(Quantity::unknown)) unknown.push_back(columns.all()[column].name);
  warn_of_unknown_columns(file, unknown);
}

/// Whether the first blank inside a field must part two values, and cannot belong to a name or an angle.
bool has_joined_fields(const Fields& fields, const ComponentColumns& columns) {
  for (std::size_t k = 0; k < std::min(fields.size(), columns.all().size()); ++k) {
    if (fields[k].find_first_of(" \t") == std::string_view::npos) continue;
    const std::size_t words = split(fields[k], Separator::blanks).size();
    if (words == 1) continue;
    const Quantity quantity = columns.all()[k].quantity;
    if (quantity <= Quantity::group || quantity >= Quantity::irrelevant) return false;
    return words != 3 || quantity > Quantity::dec_seconds || columns.is_oskar();
  }
  return false;
}

/// Mends the lists that a spreadsheet has cut into quoted cells.
void join_lists(Fields& fields) {
  std::size_t kept = 0;
  for (std::size_t k = 0; k < fields.size(); ++k) {
    std::string_view field = fields[k];
    if (field.starts_with('[') && !field.ends_with(']')) {
      const auto last = std::find_if(fields.begin() + k, fields.end(), [](auto cell) { return cell.ends_with(']'); });
      if (last == fields.end()) {
        fields.erase(fields.begin() + kept, fields.begin() + k);
        return;
      }
      field = {field.data(), last->data() + last->size()};
      k = last - fields.begin();
    }
    fields[kept++] = field;
  }
  fields.resize(kept);
}

Fields split_row(const TextFile& file, const ComponentColumns& columns) {
  const std::size_t count = columns.all().size();
  const std::string_view line = without_comment(file.line());
  const Separator separator = separator_of(line);
  Fields fields = split(line, separator);
  join_lists(fields);
  const bool full = fields.size() == count;
  drop_trailing_empty(fields);
  // Blanks may separate beside commas, and tabs may only line the columns up. Either is believed if it fills the row.
  if (!full && (separator == Separator::comma || separator == Separator::tab) &&
      (fields.size() > count || has_joined_fields(fields, columns))) {
    Fields loose = separator == Separator::tab ? split(line, Separator::blanks) : split_at_commas_and_blanks(line);
    if (loose.size() == count) return loose;
  }
  if (fields.size() > count) {
    file.fail(fmt::format("the row has {} fields, but the format line names {} columns", fields.size(), count));
  }
  return fields;
}

}  // namespace

bool is_component_list(const std::filesystem::path& path) {
  return any_leading_line(path, [](std::string_view line) { return format_of(line) || heading_of(line); });
}

Sky read_component_list(const std::filesystem::path& path) {
  TextFile file(path);
  Collector collector(path);
  std::optional<ComponentColumns> columns;
  bool has_plain_format_line = false;
  while (file.next_line()) {
    const bool comment = comment_of(file.line()).has_value();
    // After a plain format line, one behind # has been commented out.
    if (is_empty_row(file.line()) || (comment && has_plain_format_line)) continue;
    auto format = format_of(file.line());
    if (!format && !columns) format = heading_of(file.line());
    if (format) {
      check_format_line(file, *format);
      columns = std::move(format);
      has_plain_format_line = !comment;
    } else if (!comment && !columns) {
      skip_title(file);
    } else if (!comment) {
      ComponentRow(file, *columns, split_row(file, *columns), collector).collect();
    }
  }
  return std::move(collector).finish();
}

}  // namespace fringekit::detail::sky
