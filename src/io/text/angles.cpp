#include "io/text/angles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "fringekit/core/constants.hpp"
#include "io/text/fields.hpp"
#include "io/text/units.hpp"

namespace fringekit::detail {
namespace {

constexpr double hour = pi / 12;

struct Coordinate {
  const char* name;
  const char* example;
  double clock_unit_rad;  // Of the forms with colons or blanks.
  double limit_deg;
};

constexpr Coordinate right_ascension{"right ascension", "19:39:25.03 or 294.854deg", hour, 360};
constexpr Coordinate declination{"declination", "-63.42.45.6 or -63.713deg", degree, 90};

inline std::optional<double> unsigned_number(std::string_view text, std::string_view marks) {
  if (!looks_numeric(text) || text.front() == '-' || !is_digits_and(text, marks)) {
    return std::nullopt;
  }
  return parse_number(text);
}

/// In units of the first part, which ends at `first_mark`; the minutes end at `second_mark`.
std::optional<double> sexagesimal(std::string_view text, char first_mark, char second_mark) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t first = text.find(first_mark);
  if (first == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(text.substr(first + 1));
  const std::size_t second = rest.find(second_mark);
  // Two numbers with a blank between them are more likely two fields than an angle without its seconds.
  if (second == std::string_view::npos && second_mark == ' ') return std::nullopt;
  const std::string_view last = second == std::string_view::npos ? "" : trim(rest.substr(second + 1), " s");
  const auto whole = unsigned_number(text.substr(0, first), "");
  const auto minutes = unsigned_number(rest.substr(0, second), last.empty() ? "." : "");
  // LSMTool writes seconds of almost 0 with an exponent.
  const auto seconds = last.empty() ? 0 : unsigned_number(last, ".e+-");
  // Writers that round the seconds do give 60.
  if (!whole || !minutes || !seconds || *minutes >= 60 || *seconds > 60) return std::nullopt;
  const double size = *whole + *minutes / 60 + *seconds / 3600;
  return negative ? -size : size;
}

bool has_two_points(std::string_view text) { return text.find('.') != text.rfind('.'); }

std::size_t start_of_unit(std::string_view angle) { return angle.find_last_of("0123456789. ") + 1; }

/// The size of the unit that follows a number, as in 10.5h or 30arcmin.
std::optional<double> final_unit_rad(std::string_view angle) {
  return unit_size(angle.substr(start_of_unit(angle)), Quantity::angle);
}

/// Puts letters for the signs of degrees, hours, minutes and seconds that a paper prints.
std::string with_letters_for_signs(std::string angle) {
  if (std::ranges::none_of(angle, [](unsigned char c) { return c > '~' || c == '\'' || c == '"'; })) return angle;
  constexpr std::pair<std::string_view, char> signs[] = {
      {"\u00B0", 'd'}, {"\u00BA", 'd'}, {"\u02B0", 'h'}, {"\u2033", 's'}, {"\u201D", 's'}, {"\u02E2", 's'},
      {"\"", 's'},     {"''", 's'},     {"\u2032", 'm'}, {"\u2019", 'm'}, {"\u1D50", 'm'}, {"'", 'm'}};
  for (const auto& [sign, letter] : signs) replace_all(angle, sign, {&letter, 1});
  return angle;
}

double parse_angle(std::string_view text, double bare_unit_rad, const Coordinate& coordinate) {
  // Most angles have no letter or sign to look for.
  const bool is_plain = is_digits_and(text, ".:+-");
  const std::string lower = is_plain ? std::string() : with_letters_for_signs(lower_case(text));
  const std::string_view angle = is_plain ? text : lower;
  const auto has = [&](char mark) { return angle.find(mark) != std::string_view::npos; };
  double unit_rad = bare_unit_rad;
  std::optional<double> value;
  if (angle.ends_with("deg") || angle.ends_with("rad")) {
    unit_rad = angle.ends_with("deg") ? degree : 1;
    value = parse_number(trim(angle.substr(0, angle.size() - 3)));
  } else if (const auto named_rad = is_plain ? std::nullopt : final_unit_rad(angle)) {
    unit_rad = *named_rad;
    const bool is_declination_in_hours = has('h') && coordinate.clock_unit_rad != hour;
    if (!is_declination_in_hours) value = parse_number(trim(angle.substr(0, start_of_unit(angle))));
  } else if (!is_plain && (has('h') || has('d'))) {
    unit_rad = has('h') ? coordinate.clock_unit_rad : degree;
    value = sexagesimal(angle, has('h') && unit_rad == hour ? 'h' : 'd', 'm');
  } else if (has(':') || (!is_plain && has(' '))) {
    unit_rad = coordinate.clock_unit_rad;
    value = has(':') ? sexagesimal(angle, ':', ':') : sexagesimal(angle, ' ', ' ');
  } else if (has_two_points(angle)) {
    unit_rad = degree;
    value = sexagesimal(angle, '.', '.');
  } else if (looks_numeric(angle)) {
    value = parse_number(angle);
  }
  if (!value) {
    throw BadText(fmt::format("{} is not a {}; expected a form such as {}, with minutes and seconds below 60",
                              excerpt(text), coordinate.name, coordinate.example));
  }
  const double limit_rad = coordinate.limit_deg * degree;
  // The margin lets a rounded pi / 2 stand for the pole.
  if (std::abs(*value * unit_rad) > limit_rad * (1 + 1e-6)) {
    throw BadText(fmt::format("the {} {} is beyond {} degrees{}", coordinate.name, excerpt(text), coordinate.limit_deg,
                              unit_rad == 1 ? "; a bare number is in radians, so write 'deg' after degrees" : ""));
  }
  return std::clamp(*value * unit_rad, -limit_rad, limit_rad);
}

}  // namespace

bool is_bare_angle(std::string_view text) { return is_digits_and(text, "+-.eE") && !has_two_points(text); }

double parse_right_ascension(std::string_view text, double bare_unit_rad) {
  return parse_angle(text, bare_unit_rad, right_ascension);
}

double parse_declination(std::string_view text, double bare_unit_rad) {
  return parse_angle(text, bare_unit_rad, declination);
}

}  // namespace fringekit::detail
