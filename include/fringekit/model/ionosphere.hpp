#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "fringekit/model/observation.hpp"

// Electron contents are in TECU, which is 1e16 electrons in a column of one square metre.

namespace fringekit {

/// A table of the electron content, whose pixel (rows / 2, columns / 2) lies over the array's centre. Columns run east
/// and rows north. Under OSKAR's conventions the table faces the phase centre instead, and they run along u and v.
struct TecCube {
  std::int64_t columns = 0;
  std::int64_t rows = 0;
  std::int64_t planes = 0;
  double pixel_m = 0;
  double interval_s = 0;  ///< Between planes. If 0, each integration has a plane.

  /// Returns one plane as (row, column). Planes are asked for as they are needed, since a cube may be very large.
  std::function<std::vector<double>(std::int64_t plane)> read_plane;
};

/// Kolmogorov turbulence that is drawn from a seed and carried by the wind. It has no edge.
struct Turbulence {
  double diffractive_scale_m = 0;  ///< Phases this far apart differ by 1 rad rms at 150 MHz.
  double outer_scale_m = std::numeric_limits<double>::infinity();
  std::array<double, 2> wind_m_per_s{};  ///< Towards east and north.
  double mean_tecu = 0;                  ///< The content over the array's centre at the start.
  std::uint64_t seed = automatic_seed;
};

/// A thin layer of electrons, which delays each ray and turns its polarisation.
struct Ionosphere {
  std::variant<TecCube, Turbulence> screen;
  double height_m = 300e3;       ///< Above the array's centre.
  bool isoplanatic = false;      ///< Every source is seen through the part that lies towards the phase centre.
  bool faraday_rotation = true;  ///< In the Earth's main magnetic field, as IGRF-14 gives it.

  /// The time of the first plane, or that from which the wind is reckoned. If absent, it is the observation's start.
  std::optional<JulianDate> start{};
};

}  // namespace fringekit
