#include "io/instrument/number_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {
namespace {

constexpr std::size_t max_rows = std::size_t{1} << 20;
constexpr std::string_view other_things =
    "diameter diam dishdiam number id index lon longitude lat latitude west south";

bool names(const ColumnName& name, const NumberColumn& column) { return is_named(name, column.spellings); }

/// Finds the columns in a heading that has a name for each field. False if one that is required is not there.
bool place_by_name(const TableText& text, std::vector<NumberColumn>& columns) {
  const Heading& heading = text.heading();
  bool complete = true;
  for (NumberColumn& column : columns) {
    if (column.field) continue;
    const auto fits = [&](const ColumnName& name) { return names(name, column); };
    const auto found = std::ranges::find_if(heading, fits);
    if (std::ranges::count_if(heading, fits) > 1) {
      text.refuse_heading(fmt::format("column {} and a later one hold the same thing", excerpt(found->text)));
    }
    if (found != heading.end()) {
      column.field = found - heading.begin();
      continue;
    }
    const auto resembles = [&](const ColumnName& name) {
      return std::ranges::any_of(split(column.spellings),
                                 [&](auto known) { return is_misspelling(name.name, known); }) &&
             std::ranges::none_of(columns, [&](const NumberColumn& other) { return names(name, other); });
    };
    if (const auto slip = std::ranges::find_if(heading, resembles); slip != heading.end()) {
      text.refuse_heading(
          fmt::format("the heading has no column '{}', but it has {}", column.name, excerpt(slip->text)));
    }
    complete = complete && column.fallback.has_value();
  }
  return complete;
}

/// Each column has its usual place, which the heading must not contradict.
void place_in_order(const TableText& text, std::vector<NumberColumn>& columns, std::string_view reason) {
  const Heading& heading = text.heading();
  for (std::size_t k = 0; k < columns.size(); ++k) {
    columns[k].field = k;
    const auto found = std::ranges::find_if(heading, [&](const ColumnName& name) { return names(name, columns[k]); });
    const auto place = static_cast<std::size_t>(found - heading.begin());
    if (found != heading.end() && place != k) {
      text.refuse_heading(fmt::format("the heading has {} in column {}, but {}; move it to column {}", columns[k].name,
                                      place + 1, reason, k + 1));
    }
  }
  for (std::size_t k = 0; k < std::min(heading.size(), columns.size()); ++k) {
    if (columns[k].quantity && !names(heading[k], columns[k]) && is_named(heading[k], other_things)) {
      text.refuse_heading(fmt::format("column {} would be read as {}, because {}; remove it", excerpt(heading[k].text),
                                      columns[k].name, reason));
    }
  }
}

/// What turns each column's numbers into its own unit.
std::vector<double> scales_of(TableText& text, const std::vector<NumberColumn>& columns) {
  std::vector<double> scales(columns.size(), 1);
  for (const Quantity quantity : {Quantity::length, Quantity::angle, Quantity::frequency, Quantity::flux}) {
    std::vector<std::size_t> group;
    Heading stated;
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (columns[k].quantity != quantity || !columns[k].field) continue;
      group.push_back(k);
      const std::size_t field = *columns[k].field;
      if (field >= text.heading().size()) continue;
      ColumnName name = text.heading()[field];
      if (!text.names_every_column() && !names(name, columns[k])) continue;
      // A heading may be units alone.
      if (name.unit.empty() && !names(name, columns[k]) && unit_size(name.name, quantity)) name.unit = name.name;
      stated.push_back(name);
    }
    if (group.empty()) continue;
    if (stated.empty()) stated.emplace_back();
    const NumberColumn& first = columns[group[0]];
    const std::vector<double> sizes =
        units_of(text.file(), text.leading_lines(), text.heading_line(), stated, quantity, first.subjects, first.unit);
    for (std::size_t k = 0; k < group.size(); ++k) {
      if (k >= sizes.size() && sizes.back() != first.unit && text.heading_line() != 0 && !columns[group[k]].fallback) {
        text.refuse_heading("the heading gives units, but not a name for each column; complete it");
      }
      scales[group[k]] = sizes[std::min(k, sizes.size() - 1)] / first.unit;
    }
  }
  return scales;
}

TableText open_table(const std::filesystem::path& path, const std::vector<NumberColumn>& columns) {
  return {path, [&](const ColumnName& name) {
            return std::ranges::any_of(columns, [&](const NumberColumn& column) { return names(name, column); });
          }};
}

}  // namespace

std::vector<NumberColumn> offset_columns() {
  return {length_column("east", "east e easting x"),     length_column("north", "north n northing y"),
          length_column("up", "up u z height", 0),       length_column("east error", "easterror", 0),
          length_column("north error", "northerror", 0), length_column("up error", "uperror", 0)};
}

NumberTable::NumberTable(const std::filesystem::path& path, const std::vector<NumberColumn>& columns, ColumnOrder order)
    : NumberTable(open_table(path, columns), columns, order) {}

NumberTable::NumberTable(TableText text, std::vector<NumberColumn> columns, ColumnOrder order,
                         std::optional<std::size_t> label_field)
    : path_(text.file().path()), width_(columns.size()) {
  const bool by_name = order == ColumnOrder::of_heading && text.names_every_column() && place_by_name(text, columns);
  if (!by_name) {
    place_in_order(
        text, columns,
        order == ColumnOrder::oskars ? "OSKAR reads the columns by their order" : "it does not name every column");
  }
  const std::vector<double> scales = scales_of(text, columns);
  for (std::size_t k = 0; k < width_; ++k) {
    if (order != ColumnOrder::oskars || scales[k] == 1) continue;
    fail(fmt::format(
        "states a unit for {} that OSKAR would pass over; convert the numbers to its own (m, deg, Hz or Jy)",
        columns[k].name));
  }
  for (const NumberColumn& column : columns) {
    has_unit_.push_back(column.field && *column.field < text.heading().size() &&
                        !text.heading()[*column.field].unit.empty());
  }

  TextFile& file = text.file();
  Fields fields;
  do {
    if (is_empty_row(file.line()) || comment_of(file.line())) continue;
    try {
      if (by_name) {
        split_named(file.line(), text.heading().size(), label_field, fields);
      } else {
        split_ordered(file.line(), columns.back().name, fields);
      }
    } catch (const BadText& problem) {
      file.fail(problem.what());
    }
    add_row(file, fields, columns, scales);
  } while (file.next_line());
  if (lines_.empty()) fail("has no rows of numbers");
}

void NumberTable::split_named(std::string_view line, std::size_t width, std::optional<std::size_t> label_field,
                              Fields& fields) {
  fields = split_row(line, width);
  while (fields.size() > width && fields.back().empty()) fields.pop_back();
  if (fields.size() != width) {
    throw BadText(fmt::format("the row has {} fields; expected {}, as in the heading", fields.size(), width));
  }
  for (const std::string_view field : fields) {
    if (!looks_numeric(field)) refuse_summary(field);
  }
  if (label_field) labels_.emplace_back(fields[*label_field]);
}

void NumberTable::split_ordered(std::string_view line, std::string_view last_name, Fields& fields) {
  split_numbers(line, fields);
  if (fields.empty()) return;
  refuse_summary(fields.back());
  // Only where the first row has one, so that a mistyped number is not taken for a label.
  if (lines_.empty() && is_word(fields.back())) label_field_ = std::ranges::find_if(fields, is_word) - fields.begin();
  if (label_field_ > 0 && label_field_ < fields.size() && is_word(fields[label_field_])) {
    labels_.emplace_back(fields[label_field_]);
    fields.resize(label_field_);
  }
  if (fields.size() > width_ && looks_numeric(fields[width_])) {
    throw BadText(fmt::format("the row has more than {} numbers; the last column is {}", width_, last_name));
  }
}

void NumberTable::add_row(const TextFile& file, const Fields& fields, const std::vector<NumberColumn>& columns,
                          const std::vector<double>& scales) {
  if (fields.empty()) return;
  if (lines_.size() == max_rows) file.fail(fmt::format("more than the limit of {} rows", max_rows));
  for (std::size_t k = 0; k < width_; ++k) {
    const NumberColumn& column = columns[k];
    const std::size_t field = column.field.value_or(fields.size());
    try {
      values_.push_back(field >= fields.size() && column.fallback
                            ? *column.fallback
                            : parse_number(field < fields.size() ? fields[field] : "") * scales[k]);
      if (!std::isfinite(values_.back())) throw BadText("is too large");
    } catch (const BadText& problem) {
      file.fail(field, column.name, problem.what());
    }
  }
  lines_.push_back(file.line_number());
}

std::vector<double> NumberTable::column(std::size_t index) const {
  std::vector<double> values(rows());
  for (std::size_t row = 0; row < rows(); ++row) values[row] = (*this)[row][index];
  return values;
}

void NumberTable::require_rows(std::size_t count, std::string_view thing) const {
  if (rows() != count) fail(fmt::format("has {} rows; expected {}, one for each {}", rows(), count, thing));
}

void NumberTable::fail(std::string_view problem) const {
  throw InputError(fmt::format("{}: {}", path_.string(), problem));
}

void NumberTable::fail(std::size_t row, std::string_view problem) const {
  throw InputError(fmt::format("{}, line {}: {}", path_.string(), lines_[row], problem));
}

}  // namespace fringekit::detail
