#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "io/text/fields.hpp"
#include "io/text/leading_lines.hpp"

namespace fringekit::detail {

/// A text file of numbers, read as far as its first row.
class TableText {
 public:
  using Recognises = std::function<bool(const ColumnName&)>;

  /// The heading is the line, plain or behind "#", that best names the columns. Throws InputError if there is no row.
  TableText(const std::filesystem::path& path, const Recognises& recognises);

  /// Its present line is the first row.
  TextFile& file() { return file_; }
  const LeadingLines& leading_lines() const { return lines_; }

  /// Empty if there is none.
  const Heading& heading() const { return heading_; }
  std::int64_t heading_line() const { return heading_line_; }
  /// Whether the heading has a name for each field of the first row.
  bool names_every_column() const { return names_every_column_; }

  /// For a name of which a part only looks like a unit.
  void drop_unit(std::size_t field) { heading_[field].unit.clear(); }

  std::string where_heading() const { return file_.where(heading_line_); }
  [[noreturn]] void refuse_heading(std::string_view problem) const;

 private:
  void read_to_first_row(const Recognises& recognises);
  void choose_heading(const Recognises& recognises);

  TextFile file_;
  LeadingLines lines_;
  Heading heading_;
  std::int64_t heading_line_ = 0;
  bool names_every_column_ = false;
};

/// The fields of a row, between any mixture of blanks, commas and semicolons. Throws BadText where a comma may be a
/// decimal one.
void split_numbers(std::string_view line, Fields& fields);

/// Whether a field is a label, rather than a number that is missing or damaged.
bool is_word(std::string_view field);

}  // namespace fringekit::detail
