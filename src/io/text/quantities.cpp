#include "io/text/quantities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"
#include "model/host_limits.hpp"

namespace fringekit::cli {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

/// std::from_chars takes no plus sign.
std::string_view without_plus(std::string_view text) {
  text = detail::trim(text);
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

/// NaN unless `text` is a number and then one of `units`.
double in_units(std::string_view text, std::initializer_list<Unit> units) {
  const std::string lower = detail::lower_case(without_plus(text));
  double number = 0;
  const auto [rest, failure] = std::from_chars(lower.data(), lower.data() + lower.size(), number);
  for (const Unit& unit : units) {
    if (failure == std::errc{} && detail::trim(rest) == unit.name) return number * unit.size;
  }
  return std::nan("");
}

[[noreturn]] void refuse(std::string_view flag, std::string_view text, std::string_view expected) {
  throw InputError(fmt::format("{} is {}; expected {}", flag, detail::excerpt(text), expected));
}

Limits parse_limits(std::string_view flag, std::string_view text, std::initializer_list<Unit> units,
                    std::string_view expected) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) refuse(flag, text, expected);
  const auto limit = [&](std::string_view part, double absent) {
    return detail::trim(part).empty() ? absent : in_units(part, units);
  };
  const Limits limits{limit(text.substr(0, colon), 0), limit(text.substr(colon + 1), HUGE_VAL)};
  if (!(limits.least >= 0 && limits.least <= limits.most)) refuse(flag, text, expected);
  return limits;
}

FloatWidth parse_precision(std::string_view text) {
  for (const FloatWidth precision : {FloatWidth::single_precision, FloatWidth::double_precision}) {
    if (detail::lower_case(text) == precision_name(precision)) return precision;
  }
  refuse("--precision", text, "single or double");
}

}  // namespace

double parse_number(std::string_view flag, std::string_view text) {
  const double number = in_units(text, {{"", 1}});
  if (!std::isfinite(number)) refuse(flag, text, "a number");
  return number;
}

double parse_angle(std::string_view flag, std::string_view text) {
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
    refuse(flag, text, "an angle above 0 with its unit (uas, mas, arcsec, arcmin, deg or rad), such as 2arcsec");
  }
  return angle_rad;
}

std::int64_t parse_bytes(std::string_view flag, std::string_view text) {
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
  if (!(bytes >= 1 && bytes <= 0x1p50)) refuse(flag, text, "a size from 1B to 1024TiB, such as 2GiB or 500MB");
  return static_cast<std::int64_t>(bytes);
}

Limits parse_band(std::string_view flag, std::string_view text) {
  return parse_limits(
      flag, text, {{"hz", 1}, {"khz", 1e3}, {"mhz", 1e6}, {"ghz", 1e9}},
      "a lower and a higher frequency, each with its unit (Hz, kHz, MHz or GHz), such as 1.2GHz:1.3GHz");
}

Limits parse_uv_range(std::string_view flag, std::string_view text) {
  return parse_limits(flag, text, {{"", 1}, {"lambda", 1}, {"k", 1e3}, {"klambda", 1e3}},
                      "a shorter and a longer length in wavelengths, such as 100:5000, 100:5k or :5k");
}

std::optional<std::int64_t> whole_number_in(std::string_view text) {
  const std::string_view digits = without_plus(text);
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return failure == std::errc{} && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

std::int64_t parse_whole(std::string_view flag, const std::string& text, std::int64_t least, std::int64_t most,
                         std::string_view alternative) {
  const std::optional<std::int64_t> value = whole_number_in(text);
  if (!value || *value < least || *value > most) {
    throw InputError(fmt::format("{} is {}; expected {}a whole number from {} to {}", flag, detail::excerpt(text),
                                 alternative, least, most));
  }
  return *value;
}

RunOptions parse_run_flags(const RunFlags& flags, FloatWidth precision) {
  RunOptions options;
  options.precision = flags.precision ? parse_precision(*flags.precision) : precision;
  options.max_memory_bytes = flags.max_memory ? parse_bytes("--max-memory", *flags.max_memory)
                                              : std::min(options.max_memory_bytes, detail::spare_memory_bytes());
  return options;
}

const char* precision_name(FloatWidth precision) {
  return precision == FloatWidth::single_precision ? "single" : "double";
}

std::string format_bytes(double bytes) {
  double size = bytes;
  const char* unit = "B";
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
    if (size < 999.5) break;
    size /= 1024;
    unit = larger;
  }
  return fmt::format("{:.3g} {}", size, unit);
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 7200) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace fringekit::cli
