#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace fringekit::detail {

/// What is wrong with a piece of text. A reader catches it, and throws an InputError that says where.
class BadText : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Fields = std::vector<std::string_view>;

/// Two commas, semicolons or tabs enclose an empty field; a run of blanks is one separator.
enum class Separator : char { comma = ',', semicolon = ';', tab = '\t', blanks = ' ' };

// These three are inline because a large sky calls them for every field, and the library's searches are slow for that.

inline bool is_any_of(char c, std::string_view characters) {
  bool found = false;
  for (const char each : characters) found |= c == each;
  return found;
}

inline std::string_view trim(std::string_view text, std::string_view characters = " \t") {
  while (!text.empty() && is_any_of(text.front(), characters)) text.remove_prefix(1);
  while (!text.empty() && is_any_of(text.back(), characters)) text.remove_suffix(1);
  return text;
}

/// Whether every character of `text` is a digit or one of `others`.
inline bool is_digits_and(std::string_view text, std::string_view others) {
  for (const char c : text) {
    if ((c < '0' || c > '9') && !is_any_of(c, others)) return false;
  }
  return true;
}

std::string lower_case(std::string_view text);
/// Returns `text` with a blank in place of each character that is in `marks`.
std::string with_blanks_for(std::string_view text, std::string_view marks);
void replace_all(std::string& text, std::string_view old, std::string_view replacement);
/// Whether `word` is one of `words`, which blanks separate.
bool is_among(std::string_view word, std::string_view words);

/// In quotes, cut short and without control characters, for a message.
std::string excerpt(std::string_view text);

/// The text after the `#` of a line that is only a comment.
std::optional<std::string_view> comment_of(std::string_view line);

/// Whether a line holds nothing but separators and quotes, as a spreadsheet saves an empty row.
bool is_empty_row(std::string_view line);

/// `line` up to a `#` that starts a comment.
std::string_view without_comment(std::string_view line);

Separator separator_of(std::string_view line);

/// The fields, without outer blanks and quotes. Nothing separates inside quotes or square brackets.
Fields split(std::string_view line, Separator separator);
inline Fields split(std::string_view line) { return split(line, separator_of(line)); }

/// As OSKAR reads a row: blanks and tabs separate too, and two commas still enclose an empty field.
Fields split_at_commas_and_blanks(std::string_view line);

void drop_trailing_empty(Fields& fields);

/// The fields of a row of numbers and words, whatever separates them; none for a comment or an empty row.
Fields fields_of_row(std::string_view line);

/// Whether `text` starts as a number does.
bool looks_numeric(std::string_view text);

/// The words that look numeric, whatever separates them.
std::ptrdiff_t count_numbers(std::string_view line);
/// Returns nothing unless all of `text` is a finite number.
std::optional<double> number_in(std::string_view text);

// These throw BadText.

/// Refuses a label such as "Total", whose row would otherwise be read as one more of the table's.
void refuse_summary(std::string_view label);
/// A finite number.
double parse_number(std::string_view text);
/// `[a, b, ...]`, `[]` or one bare number.
std::vector<double> parse_list(std::string_view text);
bool parse_boolean(std::string_view text);

}  // namespace fringekit::detail
