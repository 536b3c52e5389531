#pragma once

#include <optional>
#include <string_view>

namespace fringekit::detail::sky {

/// The unit of a map's pixels.
struct MapUnit {
  enum class Kind { jy_per_pixel, jy_per_beam, jy_per_sr, kelvin, kelvin_cmb };
  Kind kind = Kind::jy_per_pixel;
  double scale = 1;  ///< The size of the unit in those of its kind.

  bool is_temperature() const { return kind == Kind::kelvin || kind == Kind::kelvin_cmb; }
  bool operator==(const MapUnit&) const = default;
};

inline constexpr std::string_view map_unit_examples = "Jy/pixel, Jy/beam, Jy/sr, MJy/sr, K or mK";

/// Reads the usual spellings, such as "JY/BEAM", "MJy sr-1" and "uK_CMB". Returns nothing for any other text, or where
/// the letter case does not tell milli from mega.
std::optional<MapUnit> parse_map_unit(std::string_view text);

/// The Rayleigh-Jeans law.
double jy_per_kelvin_sr(double frequency_hz);

/// The change of brightness temperature that goes with a small change in the temperature of the microwave background.
double kelvin_per_kelvin_cmb(double frequency_hz);

}  // namespace fringekit::detail::sky
