#include "io/instrument/table_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {
namespace {

constexpr int max_plain_lines = 10;

bool is_gap(char c) { return c == ' ' || c == '\t' || c == ',' || c == ';' || c == '"'; }

/// Between blanks, a name such as "Hx squint" comes as two words.
void join_split_names(Heading& heading, const TableText::Recognises& recognises) {
  Heading joined;
  for (std::size_t k = 0; k < heading.size(); ++k) {
    joined.push_back(heading[k]);
    if (k + 1 == heading.size() || recognises(heading[k]) || recognises(heading[k + 1])) continue;
    if (ColumnName both = parse_column_name(heading[k].text + " " + heading[k + 1].text);
        recognises(both) && both.name == heading[k].name + heading[k + 1].name) {
      joined.back() = std::move(both);
      ++k;
    }
  }
  heading = std::move(joined);
}

}  // namespace

TableText::TableText(const std::filesystem::path& path, const Recognises& recognises) : file_(path) {
  read_to_first_row(recognises);
  choose_heading(recognises);
}

void TableText::read_to_first_row(const Recognises& recognises) {
  Fields fields;
  int plain_lines = 0;
  bool after_plain_heading = false;
  std::size_t heading_width = 0;
  while (file_.next_line()) {
    const bool comment = comment_of(file_.line()).has_value();
    if (!comment) {
      try {
        split_numbers(file_.line(), fields);
      } catch (const BadText& problem) {
        file_.fail(problem.what());
      }
      if (fields.empty()) continue;
      // A heading is mostly words, whereas a damaged row is mostly numbers. But columns may be named by number.
      const std::ptrdiff_t numbers = std::ranges::count_if(fields, looks_numeric);
      const bool starts_with_word = is_word(fields.front()) || (numbers == 0 && fields.front().empty());
      const bool is_heading =
          starts_with_word && !after_plain_heading && std::ranges::any_of(split_heading(file_.line()), recognises);
      const bool fits_heading = after_plain_heading || split_row(file_.line(), heading_width).size() == heading_width;
      const bool is_title = starts_with_word && (numbers == 0 || (2 * numbers < std::ssize(fields) && !fits_heading));
      if ((!is_heading && !is_title) || ++plain_lines > max_plain_lines) return;
    }
    const std::size_t before = lines_.size();
    add_leading_line(file_, lines_);
    if (lines_.size() == before) continue;
    Heading& heading = lines_.back().heading;
    join_split_names(heading, recognises);
    if (std::ranges::none_of(heading, recognises) || is_prose(heading)) continue;
    heading_width = heading.size();
    after_plain_heading = after_plain_heading || !comment;
  }
  throw InputError(fmt::format("{}: has no rows of numbers", file_.path().string()));
}

void TableText::choose_heading(const Recognises& recognises) {
  std::pair<std::ptrdiff_t, bool> best{0, false};
  for (const LeadingLine& line : lines_) {
    const Heading& names = line.heading;
    Fields row = split_row(file_.line(), names.size());
    while (row.size() > names.size() && row.back().empty()) row.pop_back();
    const bool prose = is_prose(names);
    const bool as_wide = !prose && row.size() == names.size();
    const std::ptrdiff_t known = std::ranges::count_if(names, recognises);
    const bool has_unit =
        std::ranges::any_of(names, [](const ColumnName& n) { return is_unit(n.unit) || is_unit(n.name); });
    const bool may_be = as_wide ? known > 0 || has_unit || !line.is_comment
                                : known >= 2 && (!prose || (recognises(names[0]) && recognises(names[1])));
    if (!may_be || std::pair(known, as_wide) < best) continue;
    best = {known, as_wide};
    heading_ = names;
    heading_line_ = line.number;
    names_every_column_ = as_wide;
  }
}

void TableText::refuse_heading(std::string_view problem) const {
  throw InputError(fmt::format("{}: {}", where_heading(), problem));
}

bool is_word(std::string_view field) {
  const std::string word = lower_case(field);
  return !word.empty() && !looks_numeric(word) && word[0] != '#' && trim(word, "+-") != "nan" &&
         trim(word, "+-") != "inf" && word != "n/a";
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

}  // namespace fringekit::detail
