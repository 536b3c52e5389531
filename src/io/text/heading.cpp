#include "io/text/heading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_letter_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

/// Where the unit starts in a name that is in lower case; its length if there is none.
std::size_t start_of_unit(std::string_view text) {
  if (const std::size_t open = text.find_first_of("(["); open != npos) return open;
  // The first mark that will do, so that "jy/beam" stays whole.
  for (std::size_t mark = text.find_first_of("_-/ ", 1); mark != npos; mark = text.find_first_of("_-/ ", mark + 1)) {
    const std::string_view rest = text.substr(mark + 1);
    if (is_unit(rest.substr(0, rest.find('/')))) return mark;
  }
  // Only these are safe without a mark, since no common name ends so.
  for (const std::string_view unit : {"ghz", "mhz", "khz", "hz", "arcsec", "arcmin", "deg", "km", "mjy", "jy"}) {
    if (text.ends_with(unit)) return text.size() > unit.size() ? text.size() - unit.size() : text.size();
  }
  return text.size();
}

/// The words of a line, of which those that are a unit are joined to the one before.
std::vector<std::string> join_units(const Fields& words) {
  if (std::ranges::all_of(words, is_unit)) return {words.begin(), words.end()};
  // A lone letter may be a column's name, as in "l m", unless it follows every name, as in "x m y m".
  bool metres_throughout = words.size() >= 4;
  for (std::size_t k = 1; k < words.size(); k += 2) metres_throughout = metres_throughout && words[k] == "m";
  std::vector<std::string> names;
  bool in_brackets = false;
  for (std::size_t k = 0; k < words.size(); ++k) {
    const std::string_view word = words[k];
    const bool leads_to_unit = (word == "in" || word == "/") && k + 1 < words.size() && is_unit(words[k + 1]);
    const bool follows_lead = k > 0 && (words[k - 1] == "in" || words[k - 1] == "/");
    const bool is_its_unit = word.starts_with('(') || (word.starts_with('[') && word.ends_with(']')) ||
                             (is_unit(word) && (word.size() > 1 || metres_throughout || follows_lead));
    if (leads_to_unit && !in_brackets) continue;
    if (!names.empty() && (in_brackets || is_its_unit)) {
      names.back() += fmt::format(" {}", word);
    } else {
      names.emplace_back(word);
    }
    in_brackets = (in_brackets || word.find('(') != npos) && word.find(')') == npos;
  }
  return names;
}

std::string_view without_marks(std::string_view line) { return without_comment(comment_of(line).value_or(line)); }

/// Whether the unit at `place` among a sentence's words is that of something other than the columns.
bool is_aside(const Fields& words, Fields::const_iterator place, Quantity quantity) {
  const auto end = std::find(place, words.end(), "and");
  // It describes the next word in "mm wavelengths", and a number in "longest baseline (km): 8".
  constexpr std::string_view described =
      "accuracy accurate precision level scale array wave waves wavelength wavelengths source sources population";
  const auto is_of_value = [](auto word) { return looks_numeric(word) || is_among(word, "in is from to about"); };
  if (place + 1 != end && is_among(place[1], described)) return true;
  if (std::any_of(place + 1, end, looks_numeric) && std::all_of(place + 1, end, is_of_value)) return true;
  // In a list such as "positions and errors in km" it may belong to every item.
  if (std::find(words.begin(), place, "and") != place) return false;
  return std::any_of(words.begin(), place, [&](std::string_view word) {
    return is_among(word, "accuracy precision resolution range") ||
           (quantity == Quantity::length && is_among(word, "error errors uncertainties wavelength wavelengths"));
  });
}

}  // namespace

ColumnName parse_column_name(std::string_view text) {
  const std::string lower = lower_case(trim(text));
  const std::size_t start = start_of_unit(lower);
  ColumnName column{std::string(text), lower.substr(0, start), std::string(trim(lower.substr(start), " _-/()[]"))};
  if (column.name.ends_with(" in")) column.name.resize(column.name.size() - 3);
  std::erase_if(column.name, [](char c) { return !is_letter_or_digit(c); });
  return column;
}

Heading split_heading(std::string_view line) {
  line = without_marks(line);
  if (const std::size_t colon = line.find(':'); colon < line.find_first_of("([,;")) line.remove_prefix(colon + 1);
  const Separator separator = separator_of(line);
  Fields fields = split(line, separator);
  drop_trailing_empty(fields);
  // Tabs often only align.
  if (separator == Separator::tab) std::erase(fields, "");
  Heading heading;
  if (separator == Separator::blanks) {
    for (const std::string& name : join_units(fields)) heading.push_back(parse_column_name(name));
  } else {
    for (const std::string_view field : fields) heading.push_back(parse_column_name(field));
  }
  return heading;
}

bool take_units_row(std::string_view line, Heading& heading) {
  Fields fields = split(without_marks(line));
  while (fields.size() > heading.size() && fields.back().empty()) fields.pop_back();
  for (std::string_view& field : fields) field = trim(field, " -()[]");
  if (fields.size() != heading.size() || std::ranges::any_of(fields, looks_numeric) ||
      std::ranges::none_of(fields, is_unit) ||
      std::ranges::any_of(fields, [](std::string_view word) { return is_among(word, "in are is of the"); })) {
    return false;
  }
  for (std::size_t k = 0; k < fields.size(); ++k) {
    if (!fields[k].empty()) heading[k].unit = lower_case(fields[k]);
  }
  return true;
}

std::string unit_in_prose(std::string_view line, Quantity quantity) {
  std::string text;
  for (const char c : lower_case(line)) {
    const bool announces = std::string_view("([:=").find(c) != npos;
    text += announces ? " in " : c == ',' || c == ';' ? " and " : std::string(1, is_letter_or_digit(c) ? c : ' ');
  }
  const Fields words = split(text, Separator::blanks);
  for (std::size_t k = 0; k < words.size(); ++k) {
    if (!unit_size(words[k], quantity)) continue;
    const std::string_view before = k > 0 ? words[k - 1] : "";
    const bool announced =
        is_among(before, "in unit units are") || (before == "of" && k > 1 && words[k - 2] == "units");
    const bool ends_label = k + 1 == words.size() && k < 3 && words[k].size() > 1 && !looks_numeric(before) &&
                            !is_among(before, "a one two few several square sub per to");
    if ((announced || ends_label) && !is_aside(words, words.begin() + k, quantity)) return std::string(words[k]);
  }
  return {};
}

bool is_named(const ColumnName& column, std::string_view spellings) { return is_among(column.name, spellings); }

bool is_misspelling(std::string_view name, std::string_view known) {
  const std::size_t allowed = std::min<std::size_t>(known.size() / 5, 2);
  if (name == known || std::max(name.size(), known.size()) - std::min(name.size(), known.size()) > allowed)
    return false;
  // Three rows of the table of edit distances.
  std::vector<std::size_t> older(known.size() + 1);
  std::vector<std::size_t> previous = older;
  std::vector<std::size_t> row = older;
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= name.size(); ++i) {
    older = std::exchange(previous, row);
    row[0] = i;
    for (std::size_t j = 1; j <= known.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (name[i - 1] == known[j - 1] ? 0 : 1)});
      const bool exchanged = i > 1 && j > 1 && name[i - 1] == known[j - 2] && name[i - 2] == known[j - 1];
      if (exchanged) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back() <= allowed;
}

double unit_of(const ColumnName& column, Quantity quantity, double fallback) {
  if (column.unit.empty()) return fallback;
  if (const auto size = unit_size(column.unit, quantity)) return *size;
  throw BadText(fmt::format("column {} is in {}; expected {}", excerpt(column.text), excerpt(column.unit),
                            unit_examples(quantity)));
}

void warn_of_unknown_columns(std::string_view where, const Fields& names) {
  if (names.empty()) return;
  std::string listed;
  for (const std::string_view name : names) listed += (listed.empty() ? "" : ", ") + excerpt(name);
  warn(fmt::format("{}: unknown columns are ignored: {}", where, listed));
}

}  // namespace fringekit::detail
