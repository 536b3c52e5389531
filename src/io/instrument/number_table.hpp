#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fringekit::detail {

struct NumberColumn {
  const char* name;
  std::optional<double> fallback = std::nullopt;  ///< For a row that ends before it; without one it is required.
};

/// Those of OSKAR's layouts: east, north and up, and their errors.
const std::vector<NumberColumn>& offset_columns();

/// A text file of numbers whose columns are known by their order.
class NumberTable {
 public:
  /// Lines of words above the first row are headings. Words that end the rows are labels, and are skipped.
  /// Throws InputError, naming the line and column, for anything else and for a file without rows.
  NumberTable(const std::filesystem::path& path, const std::vector<NumberColumn>& columns);

  std::size_t rows() const { return lines_.size(); }
  std::span<const double> operator[](std::size_t row) const { return {&values_[row * width_], width_}; }
  std::vector<double> column(std::size_t index) const;
  const std::vector<std::int64_t>& lines() const { return lines_; }
  const std::vector<std::string>& headings() const { return headings_; }

  /// Throws InputError unless there is a row for each of `count` things.
  void require_rows(std::size_t count, std::string_view thing) const;
  [[noreturn]] void fail(std::string_view problem) const;
  [[noreturn]] void fail(std::size_t row, std::string_view problem) const;

 private:
  std::filesystem::path path_;
  std::size_t width_;
  std::vector<double> values_;
  std::vector<std::int64_t> lines_;
  std::vector<std::string> headings_;
};

/// The fields of a row, between any mixture of blanks, commas and semicolons. Throws BadText where a comma may be a
/// decimal one.
void split_numbers(std::string_view line, std::vector<std::string_view>& fields);

}  // namespace fringekit::detail
