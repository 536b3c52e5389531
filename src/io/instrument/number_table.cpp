#include "io/instrument/number_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

namespace fringekit::detail {
namespace {

constexpr std::size_t max_rows = std::size_t{1} << 20;
constexpr std::size_t max_headings = 10;

bool is_gap(char c) { return c == ' ' || c == '\t' || c == ',' || c == ';' || c == '"'; }

/// Rather than a number that is missing or damaged.
bool is_word(std::string_view field) {
  const std::string word = lower_case(field);
  return !word.empty() && !looks_numeric(word) && word[0] != '#' && trim(word, "+-") != "nan" &&
         trim(word, "+-") != "inf" && word != "n/a";
}

/// A heading is mostly words, whereas a damaged row is mostly numbers. Columns after a frequency may be named by
/// number.
bool is_heading(const Fields& fields) {
  return is_word(fields.front()) && (lower_case(fields.front()).starts_with("freq") ||
                                     2 * std::ranges::count_if(fields, looks_numeric) < std::ssize(fields));
}

void refuse_exchanged(const Fields& heading, const std::vector<NumberColumn>& columns) {
  if (columns.size() < 2) return;
  const auto names = [&](std::size_t column) {
    return [&, column](std::string_view word) { return lower_case(word).starts_with(columns[column].name); };
  };
  if (names(1)(heading.front()) && std::ranges::any_of(heading, names(0))) {
    throw BadText(fmt::format("the heading has {1} first; expected columns of {0} and then {1}", columns[0].name,
                              columns[1].name));
  }
}

}  // namespace

const std::vector<NumberColumn>& offset_columns() {
  static const std::vector<NumberColumn> columns{{"east"},          {"north"},          {"up", 0},
                                                 {"east error", 0}, {"north error", 0}, {"up error", 0}};
  return columns;
}

void split_numbers(std::string_view line, Fields& fields) {
  fields.clear();
  bool bare_comma = false;
  bool other_gap = false;
  std::size_t end = 0;
  while (true) {
    std::size_t start = end;
    while (start < line.size() && is_gap(line[start])) ++start;
    if (start == line.size() || (line[start] == '#' && comment_of(line.substr(start)))) break;
    const std::string_view gap = line.substr(end, start - end);
    for (end = start; end < line.size() && !is_gap(line[end]);) ++end;
    const std::string_view field = line.substr(start, end - start);
    const std::ptrdiff_t marks = std::ranges::count(gap, ',') + std::ranges::count(gap, ';');
    if (marks > (fields.empty() ? 0 : 1)) fields.emplace_back();
    if (!fields.empty() && looks_numeric(fields.back()) && looks_numeric(field)) {
      bare_comma = bare_comma || (gap == "," && fields.back().find('.') == std::string_view::npos);
      other_gap = other_gap || gap.find(',') == std::string_view::npos || gap.front() == '"';
    }
    fields.push_back(field);
  }
  if (bare_comma && other_gap) throw BadText("a comma may be a decimal one; use a decimal point, and one separator");
}

NumberTable::NumberTable(const std::filesystem::path& path, const std::vector<NumberColumn>& columns)
    : path_(path), width_(columns.size()) {
  TextFile file(path);
  Fields fields;
  std::ptrdiff_t label_column = 0;
  while (file.next_line()) {
    try {
      split_numbers(file.line(), fields);
      if (fields.empty()) continue;
      if (lines_.empty() && headings_.size() < max_headings && is_heading(fields)) {
        refuse_exchanged(fields, columns);
        headings_.emplace_back(file.line());
        continue;
      }
      refuse_summary(fields.back());
    } catch (const BadText& problem) {
      file.fail(problem.what());
    }
    if (lines_.size() == max_rows) file.fail(fmt::format("more than the limit of {} rows", max_rows));
    // Only where the first row has one, so that a mistyped number is not taken for a label.
    if (lines_.empty() && is_word(fields.back())) label_column = std::ranges::find_if(fields, is_word) - fields.begin();
    if (label_column > 0 && label_column < std::ssize(fields) && is_word(fields[label_column]))
      fields.resize(label_column);
    if (fields.size() > width_ && looks_numeric(fields[width_])) {
      file.fail(fmt::format("the row has more than {} numbers; the last column is {}", width_, columns.back().name));
    }
    for (std::size_t k = 0; k < width_; ++k) {
      const NumberColumn& column = columns[k];
      try {
        values_.push_back(k >= fields.size() && column.fallback ? *column.fallback
                                                                : parse_number(k < fields.size() ? fields[k] : ""));
      } catch (const BadText& problem) {
        file.fail(k, column.name, problem.what());
      }
    }
    lines_.push_back(file.line_number());
  }
  if (lines_.empty()) fail(fmt::format("has no rows; expected numbers, starting with {}", columns.front().name));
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
