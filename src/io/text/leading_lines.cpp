#include "io/text/leading_lines.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

constexpr std::size_t max_leading_lines = 10'000;
constexpr std::size_t max_statement_words = 8;

/// Of a word such as "offset_km", in a line that is not understood as a heading.
std::string unit_in_word(const Heading& words, Quantity quantity) {
  const auto found = std::ranges::find_if(words, [&](const ColumnName& word) {
    return word.unit.size() > 1 && unit_size(word.unit, quantity) && word.text.find(' ') == std::string::npos &&
           word.text.find_first_of("0123456789") == std::string::npos;
  });
  return found == words.end() ? std::string() : found->unit;
}

/// Whether a line says that lengths are in a unit which is not converted, as Miriad's nanoseconds are not.
bool states_foreign_length(const std::string& text) {
  if (text.find("delay") != std::string::npos || text.find("spac") != std::string::npos) return false;
  for (const char* unit : {"ns", "nsec", "nanoseconds", "wavelengths", "lambda", "miles"}) {
    const auto holds = [&](const std::string& part) { return text.find(part) != std::string::npos; };
    const auto ends = [&](const char* lead) { return text.ends_with(fmt::format("{} {}", lead, unit)); };
    if (holds(fmt::format("({})", unit)) || holds(fmt::format("[{}]", unit)) || ends("in") || ends(":")) return true;
  }
  return false;
}

double unit_in_lines(const TextFile& file, const LeadingLines& lines, std::int64_t heading_line, Quantity quantity,
                     std::string_view subjects, double usual) {
  for (const LeadingLine& line : lines) {
    const std::string text = lower_case(line.text);
    // A heading's other columns may have any unit.
    const bool is_of_all = line.number != heading_line || text.find(" in ") != std::string::npos;
    if (quantity == Quantity::length && is_of_all && states_foreign_length(text)) {
      throw InputError(fmt::format("{}: names a unit that is not read; give the lengths in {}", file.where(line.number),
                                   unit_examples(quantity)));
    }
    // There a unit belongs to one column.
    if (line.number == heading_line && !is_prose(line.heading)) continue;
    const std::string in_prose = unit_in_prose(line.text, quantity);
    const std::string unit = in_prose.empty() ? unit_in_word(line.heading, quantity) : in_prose;
    const double size = unit_size(unit, quantity).value_or(usual);
    if (size == usual) continue;
    const bool on_subject = text.starts_with("unit") || std::ranges::any_of(split(subjects), [&](auto subject) {
                              return text.find(subject) != std::string::npos;
                            });
    // In "positions, with errors in mm" the unit need not be the subject's.
    const bool has_other_length = quantity == Quantity::length &&
                                  (text.find("err") != std::string::npos || text.find("diam") != std::string::npos);
    if (on_subject && !has_other_length && !in_prose.empty() && count_numbers(text) == 0 &&
        split(text, Separator::blanks).size() <= max_statement_words) {
      return size;
    }
    throw InputError(fmt::format("{}: mentions {}, which may be the unit of a column; give the units in the heading",
                                 file.where(line.number), excerpt(unit)));
  }
  return usual;
}

}  // namespace

void add_leading_line(const TextFile& file, LeadingLines& lines) {
  const auto comment = comment_of(file.line());
  const std::string_view text = comment.value_or(file.line());
  if (is_empty_row(text)) return;
  // A row that is commented out says nothing of the columns.
  if (comment && looks_numeric(text) && 2 * count_numbers(text) > std::ssize(split(text))) return;
  if (!lines.empty() && lines.back().heading.size() > 1 && !is_prose(split_heading(text)) &&
      take_units_row(text, lines.back().heading)) {
    return;
  }
  if (lines.size() == max_leading_lines) {
    file.fail(fmt::format("more than the limit of {} lines above the first row", max_leading_lines));
  }
  lines.push_back({std::string(text), file.line_number(), comment.has_value(), split_heading(text)});
}

Fields split_row(std::string_view line, std::size_t column_count) {
  line = without_comment(line);
  const Separator separator = separator_of(line);
  Fields fields = split(line, separator);
  if (separator == Separator::tab && fields.size() != column_count) return split(line, Separator::blanks);
  return fields;
}

bool is_prose(const Heading& words) {
  return std::ranges::any_of(words, [](const ColumnName& column) {
    return std::ranges::any_of(split(column.text, Separator::blanks), [](std::string_view word) {
      return is_among(lower_case(word), "the of and are is as for with from to all");
    });
  });
}

std::vector<double> units_of(const TextFile& file, const LeadingLines& lines, std::int64_t heading_line,
                             std::span<const ColumnName> columns, Quantity quantity, std::string_view subjects,
                             double usual) {
  const auto is_bare = [](const ColumnName& column) { return column.unit.empty(); };
  std::vector<double> sizes;
  try {
    if (std::ranges::all_of(columns, is_bare)) {
      sizes.assign(columns.size(), unit_in_lines(file, lines, heading_line, quantity, subjects, usual));
      return sizes;
    }
    const bool one_for_all = std::ranges::all_of(columns.first(columns.size() - 1), is_bare);
    for (const ColumnName& column : columns) {
      sizes.push_back(unit_of(one_for_all ? columns.back() : column, quantity, usual));
    }
    const auto bare = std::ranges::find_if(columns, is_bare);
    if (!one_for_all && bare != columns.end() && std::ranges::count(sizes, usual) != std::ssize(sizes)) {
      throw BadText(fmt::format("column {} has no unit, though others like it do; give it one", excerpt(bare->text)));
    }
  } catch (const BadText& problem) {
    throw InputError(fmt::format("{}: {}", file.where(heading_line), problem.what()));
  }
  return sizes;
}

}  // namespace fringekit::detail
