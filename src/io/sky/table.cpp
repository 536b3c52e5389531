#include "io/sky/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fringekit/core/error.hpp"
#include "io/sky/component_row.hpp"

namespace fringekit::detail::sky {
namespace {

/// Whether the first blank inside a field must part two values, and cannot belong to a name or an angle.
bool has_joined_fields(const Fields& fields, const ComponentColumns& columns) {
  for (std::size_t k = 0; k < std::min(fields.size(), columns.all().size()); ++k) {
    if (fields[k].find_first_of(" \t") == std::string_view::npos) continue;
    const std::size_t words = split(fields[k], Separator::blanks).size();
    if (words == 1) continue;
    const Role role = columns.all()[k].role;
    if (role <= Role::group || role >= Role::irrelevant) return false;
    return words != 3 || role > Role::dec_seconds || (columns.dialect() == Dialect::oskar && columns.north_at_source());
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

/// Makes one field of each coordinate that is written as three numbers under one name.
void join_sexagesimal(Fields& fields, const ComponentColumns& columns) {
  if (columns.has(Role::ra_minutes) || columns.has(Role::dec_minutes) || columns.first(Role::ra).unit == "deg") return;
  for (std::size_t k = 0; k < columns.fields(); ++k) {
    if (columns.all()[k].role != Role::ra && columns.all()[k].role != Role::dec) continue;
    if (fields[k].empty() || fields[k + 2].empty()) return;
    fields[k] = {fields[k].data(), fields[k + 2].data() + fields[k + 2].size()};
    fields.erase(fields.begin() + k + 1, fields.begin() + k + 3);
  }
}

}  // namespace

bool any_leading_line(const std::filesystem::path& path, bool (*fits)(std::string_view line)) {
  TextFile file(path);
  for (int titles = 0; titles <= max_title_lines && file.next_line();) {
    if (is_empty_row(file.line())) continue;
    if (fits(file.line())) return true;
    if (!comment_of(file.line())) ++titles;
  }
  return false;
}

void skip_title(const TextFile& file) {
  if (count_numbers(file.line()) >= 3) {
    file.fail("a row comes before the format line, or does not start with a position; start a title with #");
  }
  warn(fmt::format("{}: {} is taken for a title; start it with # to say so", file.where(), excerpt(file.line())));
}

void settle_columns(std::string_view where, ComponentColumns& columns, const SkyOptions& options) {
  try {
    columns.settle(options.dialect);
  } catch (const BadText& problem) {
    throw InputError(fmt::format("{}: {}", where, problem.what()));
  }
  Fields unknown;
  for (const std::size_t column : columns.find(Role::unknown)) unknown.push_back(columns.all()[column].name);
  warn_of_unknown_columns(where, unknown);
}

Fields split_row(const TextFile& file, const ComponentColumns& columns) {
  const std::size_t count = columns.fields();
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
  if (fields.size() == count + 4 && separator == Separator::blanks) join_sexagesimal(fields, columns);
  if (fields.size() > count) {
    file.fail(fmt::format("the row has {} fields, but the {} names {} columns", fields.size(),
                          columns.is_from_heading() ? "heading" : "format line", count));
  }
  return fields;
}

void collect_row(const TextFile& file, const ComponentColumns& columns, const Fields& fields, Collector& collector) {
  try {
    ComponentRow(columns, fields, collector, file.line_number()).collect();
  } catch (const BadField& problem) {
    file.fail(problem.column, columns.all()[problem.column].name, problem.what());
  } catch (const BadText& problem) {
    file.fail(problem.what());
  }
}

}  // namespace fringekit::detail::sky
