#include "fringekit/io/quantities.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "fringekit/core/error.hpp"
#include "io/text/angles.hpp"
#include "io/text/fields.hpp"
#include "io/text/times.hpp"

namespace fringekit {
namespace {

using detail::arcsecond, detail::degree, detail::refuse_value;

struct Unit {
  std::string_view name;
  double size;
};

/// std::from_chars takes no plus sign.
std::string_view without_plus(std::string_view text) {
  text = detail::trim(text);
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

/// Returns NaN unless `text` is a number followed by one of `units`.
double in_units(std::string_view text, std::initializer_list<Unit> units) {
  const std::string lower = detail::lower_case(without_plus(text));
  double number = 0;
  const auto [rest, failure] = std::from_chars(lower.data(), lower.data() + lower.size(), number);
  for (const Unit& unit : units) {
    if (failure == std::errc{} && detail::trim(rest) == unit.name) return number * unit.size;
  }
  return std::nan("");
}

Limits parse_limits(std::string_view name, std::string_view text, std::initializer_list<Unit> units,
                    std::string_view expected) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) refuse_value(name, text, expected);
  const auto limit = [&](std::string_view part, double absent) {
    return detail::trim(part).empty() ? absent : in_units(part, units);
  };
  const Limits limits{limit(text.substr(0, colon), 0), limit(text.substr(colon + 1), HUGE_VAL)};
  if (!(limits.least >= 0 && limits.least <= limits.most)) refuse_value(name, text, expected);
  return limits;
}

}  // namespace

double parse_angle(std::string_view name, std::string_view text) {
  const double angle_rad = in_units(text, {{"uas", arcsecond / 1e6},
                                           {"\u00B5as", arcsecond / 1e6},
                                           {"\u03BCas", arcsecond / 1e6},
                                           {"mas", arcsecond / 1000},
                                           {"arcsec", arcsecond},
                                           {"asec", arcsecond},
                                           {"arcmin", 60 * arcsecond},
                                           {"amin", 60 * arcsecond},
                                           {"deg", degree},
                                           {"rad", 1}});
  if (!(angle_rad > 0 && std::isfinite(angle_rad))) {
    refuse_value(name, text, "an angle above 0 with its unit (uas, mas, arcsec, arcmin, deg or rad), such as 2arcsec");
  }
  return angle_rad;
}

std::int64_t parse_bytes(std::string_view name, std::string_view text) {
  const double bytes = in_units(text, {{"", 1},
                                       {"b", 1},
                                       {"kb", 1e3},
                                       {"mb", 1e6},
                                       {"gb", 1e9},
                                       {"tb", 1e12},
                                       {"kib", 0x1p10},
                                       {"mib", 0x1p20},
                                       {"gib", 0x1p30},
                                       {"tib", 0x1p40},
                                       {"k", 0x1p10},
                                       {"m", 0x1p20},
                                       {"g", 0x1p30},
                                       {"t", 0x1p40}});
  if (!(bytes >= 1 && bytes <= 0x1p50)) refuse_value(name, text, "a size from 1B to 1024TiB, such as 2GiB or 500MB");
  return static_cast<std::int64_t>(bytes);
}

Limits parse_band(std::string_view name, std::string_view text) {
  return parse_limits(
      name, text, {{"hz", 1}, {"khz", 1e3}, {"mhz", 1e6}, {"ghz", 1e9}},
      "a lower and a higher frequency, each with its unit (Hz, kHz, MHz or GHz), such as 1.2GHz:1.3GHz");
}

std::vector<double> parse_frequencies(std::string_view name, std::string_view text) {
  std::vector<double> list_hz;
  for (const std::string_view item : detail::split(text, detail::Separator::comma)) {
    list_hz.push_back(in_units(item, {{"hz", 1}, {"khz", 1e3}, {"mhz", 1e6}, {"ghz", 1e9}}));
  }
  if (list_hz.empty() || !std::ranges::all_of(list_hz, [](double hz) { return hz > 0 && std::isfinite(hz); })) {
    refuse_value(name, text, "frequencies above 0, each with its unit (Hz, kHz, MHz or GHz), such as 408MHz");
  }
  return list_hz;
}

Limits parse_uv_range(std::string_view name, std::string_view text) {
  return parse_limits(name, text, {{"", 1}, {"lambda", 1}, {"k", 1e3}, {"klambda", 1e3}},
                      "a shorter and a longer length in wavelengths, such as 100:5000, 100:5k or :5k");
}

JulianDate parse_time(std::string_view name, std::string_view text) {
  // The seconds, or the whole time of day, may be left out.
  for (const char* const rest : {"", ":0", " 0:0:0"}) {
    if (const std::optional<JulianDate> time = detail::time_in(std::string(text) + rest)) return *time;
  }
  refuse_value(name, text, "a date and time in UTC, such as 2024-03-01T04:00:00, or an MJD");
}

Direction parse_direction(std::string_view name, std::string_view text) {
  constexpr std::string_view expected =
      "a right ascension and a declination, such as 19h39m25s,-63d42m45s or 294.85deg,-63.71deg";
  const std::string_view both = detail::trim(text);
  const std::size_t gap = both.find(both.find(',') == std::string_view::npos ? ' ' : ',');
  if (gap == std::string_view::npos) refuse_value(name, text, expected);
  const std::string_view ra = detail::trim(both.substr(0, gap)), dec = detail::trim(both.substr(gap + 1));
  try {
    if (!detail::is_bare_angle(ra) && !detail::is_bare_angle(dec)) {
      return {detail::parse_right_ascension(ra, degree), detail::parse_declination(dec, degree)};
    }
  } catch (const detail::BadText& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
  refuse_value(name, text, expected);
}

double parse_flux(std::string_view name, std::string_view text) {
  const double jy =
      in_units(text, {{"", 1}, {"jy", 1}, {"mjy", 1e-3}, {"ujy", 1e-6}, {"\u00B5jy", 1e-6}, {"\u03BCjy", 1e-6}});
  if (!(jy >= 0 && std::isfinite(jy)))
    refuse_value(name, text, "a flux density of 0 or more in Jy, mJy or uJy, such as 0.5mJy");
  return jy;
}

std::vector<Correlation> parse_stokes(std::string_view name, std::string_view text) {
  std::string letters = detail::lower_case(text);
  std::erase_if(letters, [](char letter) { return letter == ',' || letter == ' '; });
  if (letters.empty() || letters.find_first_not_of("iquv") != std::string::npos) {
    refuse_value(name, text, "letters of IQUV, such as I, IV or IQUV");
  }
  using enum Correlation;
  std::vector<Correlation> stokes;
  for (const char letter : letters) stokes.push_back(letter == 'i' ? i : letter == 'q' ? q : letter == 'u' ? u : v);
  return stokes;
}

namespace detail {

void refuse_value(std::string_view name, std::string_view text, std::string_view expected) {
  throw InputError(fmt::format("{} is {}; expected {}", name, excerpt(text), expected));
}

double parse_finite(std::string_view name, std::string_view text) {
  const double number = in_units(text, {{"", 1}});
  if (!std::isfinite(number)) refuse_value(name, text, "a number");
  return number;
}

std::string sexagesimal_text(double seconds, char separator, int decimals) {
  const long long per_second = std::llround(std::pow(10.0, decimals));
  const long long parts = std::llround(std::abs(seconds) * static_cast<double>(per_second)), whole = parts / per_second;
  return fmt::format("{0}{2:02}{1}{3:02}{1}{4:02}.{5:0{6}}", seconds < 0 ? "-" : "", separator, whole / 3600,
                     whole / 60 % 60, whole % 60, parts % per_second, decimals);
}

std::optional<std::int64_t> whole_number_in(std::string_view text) {
  const std::string_view digits = without_plus(text);
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return failure == std::errc{} && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

std::size_t parse_choice(std::string_view name, std::string_view text, const std::vector<std::string_view>& words) {
  const auto found = std::ranges::find(words, lower_case(text));
  if (found != words.end()) return found - words.begin();
  refuse_value(name, text, fmt::format("{} or {}", fmt::join(words.begin(), words.end() - 1, ", "), words.back()));
}

}  // namespace detail
}  // namespace fringekit
