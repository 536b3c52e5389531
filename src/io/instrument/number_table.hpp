#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fringekit/core/constants.hpp"
#include "io/instrument/table_text.hpp"

namespace fringekit::detail {

struct NumberColumn {
  const char* name;
  std::optional<double> fallback{};    ///< For a table that lacks it; without one it is required.
  const char* spellings = "";          ///< Its names in a heading, as `is_named` takes them.
  std::optional<Quantity> quantity{};  ///< Columns of one quantity have one `unit`.
  double unit = 1;                     ///< That of the values returned, and of a file that states none.
  const char* subjects = "";           ///< As for `units_of`.
  std::optional<std::size_t> field{};  ///< Its place in a row, where the caller has found it in the heading.
};

inline NumberColumn length_column(const char* name, const char* spellings, std::optional<double> fallback = {}) {
  return {name, fallback, spellings, Quantity::length, 1, "position coordinate offset"};
}

inline NumberColumn degrees_column(const char* name, const char* spellings, std::optional<double> fallback = {}) {
  return {name, fallback, spellings, Quantity::angle, pi / 180};
}

/// Those of OSKAR's layouts: east, north and up, and their errors.
std::vector<NumberColumn> offset_columns();

enum class ColumnOrder {
  oskars,      ///< OSKAR reads no heading, so one that states another order or unit is refused.
  of_heading,  ///< A heading gives the order and the units, and may name further columns.
};

/// A text file of numbers. Without a heading its columns are in order, and words that end the rows are labels.
class NumberTable {
 public:
  /// Throws InputError, naming the line and column, for what is malformed and for a file without rows.
  NumberTable(const std::filesystem::path& path, const std::vector<NumberColumn>& columns,
              ColumnOrder order = ColumnOrder::oskars);
  /// `label_field` is the heading's column that holds the rows' labels.
  NumberTable(TableText text, std::vector<NumberColumn> columns, ColumnOrder order,
              std::optional<std::size_t> label_field = {});

  std::size_t rows() const { return lines_.size(); }
  std::span<const double> operator[](std::size_t row) const { return {&values_[row * width_], width_}; }
  std::vector<double> column(std::size_t index) const;
  const std::vector<std::int64_t>& lines() const { return lines_; }
  /// Of the rows that have one.
  const std::vector<std::string>& labels() const { return labels_; }
  /// Whether the heading states the column's unit.
  bool has_unit(std::size_t index) const { return has_unit_[index]; }

  /// Throws InputError unless there is a row for each of `count` things.
  void require_rows(std::size_t count, std::string_view thing) const;
  [[noreturn]] void fail(std::string_view problem) const;
  [[noreturn]] void fail(std::size_t row, std::string_view problem) const;

 private:
  void split_named(std::string_view line, std::size_t width, std::optional<std::size_t> label_field, Fields& fields);
  void split_ordered(std::string_view line, std::string_view last_name, Fields& fields);
  void add_row(const TextFile& file, const Fields& fields, const std::vector<NumberColumn>& columns,
               const std::vector<double>& scales);

  std::filesystem::path path_;
  std::size_t width_;
  std::size_t label_field_ = 0;  // In a table without a heading.
  std::vector<bool> has_unit_;
  std::vector<double> values_;
  std::vector<std::int64_t> lines_;
  std::vector<std::string> labels_;
};

}  // namespace fringekit::detail
