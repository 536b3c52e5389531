#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/text/fields.hpp"
#include "io/text/units.hpp"

// The line that names a table's columns. Every reader of tables takes it apart here, so all accept the same spellings.

namespace fringekit::detail {

struct ColumnName {
  std::string text;  ///< As it is written.
  std::string name;  ///< Its letters and digits in lower case, without the unit: "Total_flux (mJy)" gives "totalflux".
  std::string unit;  ///< In lower case, or empty. Whatever stands in brackets is taken for one, known or not.
};

using Heading = std::vector<ColumnName>;

/// Finds the unit in `east (km)`, `east [km]`, `east/km`, `east_km`, `east km` and `eastKm`.
ColumnName parse_column_name(std::string_view text);

/// The columns that a line names, plain or behind "#", and after a label such as "Columns:". Any separator will do.
/// Between blanks, a unit that stands apart belongs to the name before it.
Heading split_heading(std::string_view line);

/// If `line` holds a unit for each column and no number, as the line under a heading may, gives them to `heading`.
bool take_units_row(std::string_view line, Heading& heading);

/// The unit of `quantity` that a comment or title states in words, as in "positions in km" or "Units: km"; or empty.
std::string unit_in_prose(std::string_view line, Quantity quantity);

/// Whether the column's name is one of `spellings`, which blanks separate.
bool is_named(const ColumnName& column, std::string_view spellings);

/// Whether `name` differs from `known` by no more than a slip of the fingers: one letter in a word of five or more,
/// and two in a word of ten or more. Two letters that are exchanged count as one.
bool is_misspelling(std::string_view name, std::string_view known);

/// The size of the column's unit, or `fallback` if it states none. Throws BadText if it is not a unit of `quantity`.
double unit_of(const ColumnName& column, Quantity quantity, double fallback);

void warn_of_unknown_columns(std::string_view where, const Fields& names);

}  // namespace fringekit::detail
