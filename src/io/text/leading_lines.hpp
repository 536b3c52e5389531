#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/fields.hpp"
#include "io/text/heading.hpp"
#include "io/text/text_file.hpp"

// What stands above a table's first row: comments, titles and the heading.

namespace fringekit::detail {

struct LeadingLine {
  std::string text;  ///< Without the "#" of a comment.
  std::int64_t number = 0;
  bool is_comment = false;
  Heading heading;  ///< What it would name if it were the heading, with the units of the line below.
};

using LeadingLines = std::vector<LeadingLine>;

/// Adds the file's present line, or gives its units to the line before. Throws InputError past a limit.
void add_leading_line(const TextFile& file, LeadingLines& lines);

/// Tabs often only align, so they enclose empty fields only in a row that has exactly one for each column.
Fields split_row(std::string_view line, std::size_t column_count);

/// Whether the words hold one such as "the" or "of", which a sentence has and a heading has not.
bool is_prose(const Heading& words);

/// The sizes of the units of `columns`, which hold like things, such as three coordinates. One unit after the last
/// serves for all. Without any, a short line such as "Units: km" or "SUBJECT in km" gives it, and otherwise `usual`.
/// `subjects` are the starts of words, between blanks. Throws InputError where a column's unit is wrong or left open.
std::vector<double> units_of(const TextFile& file, const LeadingLines& lines, std::int64_t heading_line,
                             std::span<const ColumnName> columns, Quantity quantity, std::string_view subjects,
                             double usual);

}  // namespace fringekit::detail
