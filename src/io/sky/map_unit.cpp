#include "io/sky/map_unit.hpp"

#include <fmt/format.h>

#include <cmath>
#include <string>

#include "fringekit/io/quantities.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail::sky {
namespace {

using enum MapUnit::Kind;

constexpr double boltzmann_j_per_k = 1.380649e-23;

/// A unit without its prefix, in lower case and without blanks or punctuation.
struct Spelling {
  std::string_view text;
  MapUnit unit;
};

constexpr Spelling plain_units[] = {
    {"jy", {jy_per_pixel}}, {"k", {kelvin}},        {"kelvin", {kelvin}},   {"krj", {kelvin}},
    {"ktb", {kelvin}},      {"kantenna", {kelvin}}, {"kcmb", {kelvin_cmb}}, {"kthermodynamic", {kelvin_cmb}}};

/// What a flux may be divided by.
constexpr Spelling divisors[] = {{"pixel", {jy_per_pixel}},
                                 {"pix", {jy_per_pixel}},
                                 {"beam", {jy_per_beam}},
                                 {"sr", {jy_per_sr}},
                                 {"deg2", {jy_per_sr, 1 / (degree * degree)}},
                                 {"arcmin2", {jy_per_sr, 3600 / (degree * degree)}},
                                 {"arcsec2", {jy_per_sr, 1 / (arcsecond * arcsecond)}}};

/// Returns the unit if `text` is `before`, a prefix or none, and `after`.
std::optional<MapUnit> match(std::string_view text, std::string_view before, std::string_view after, MapUnit unit) {
  const std::string lower = lower_case(text);
  if (text.size() < before.size() + after.size() || !lower.starts_with(before) || !lower.ends_with(after)) return {};
  const std::string_view rest = text.substr(before.size());
  const std::string_view prefix = rest.substr(0, rest.size() - after.size());
  // Old headers are all in one case. Only a surface brightness is ever in megajanskys, as IRAS's MJY/SR is.
  const bool is_mega = prefix == "M" && unit.kind == jy_per_sr;
  const bool is_milli = prefix == "m" && (unit.kind != jy_per_sr || rest.starts_with("mJ"));
  const double factor = prefix.empty() ? 1 : is_mega ? 1e6 : is_milli ? 1e-3 : prefix == "u" ? 1e-6 : 0;
  if (factor == 0) return {};
  return MapUnit{unit.kind, unit.scale * factor};
}

}  // namespace

std::optional<MapUnit> parse_map_unit(std::string_view text) {
  std::string bare = with_blanks_for(text, ".,^*_()[]");
  std::erase(bare, ' ');
  for (const auto& [name, unit] : plain_units) {
    if (const auto found = match(bare, "", name, unit)) return found;
  }
  for (const auto& [name, unit] : divisors) {
    const std::string inverse =
        name.ends_with('2') ? fmt::format("{}-2", name.substr(0, name.size() - 1)) : fmt::format("{}-1", name);
    for (const auto& found : {match(bare, "", fmt::format("jy/{}", name), unit), match(bare, "", "jy" + inverse, unit),
                              match(bare, inverse, "jy", unit)}) {
      if (found) return found;
    }
  }
  return {};
}

double jy_per_kelvin_sr(double frequency_hz) {
  constexpr double jansky = 1e-26;
  const double waves_per_m = frequency_hz / light_speed_m_per_s;
  return 2 * boltzmann_j_per_k * waves_per_m * waves_per_m / jansky;
}

double kelvin_per_kelvin_cmb(double frequency_hz) {
  constexpr double planck_j_s = 6.62607015e-34;
  constexpr double background_k = 2.7255;
  const double half = planck_j_s * frequency_hz / (2 * boltzmann_j_per_k * background_k);
  return std::pow(half / std::sinh(half), 2);
}

}  // namespace fringekit::detail::sky
