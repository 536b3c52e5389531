#pragma once

#include <array>

#include "fringekit/model/beam.hpp"

namespace fringekit {

/// A tile of the Murchison Widefield Array. As in its metafits files, the dipoles count from the north-west corner
/// towards the east, and then row by row towards the south.
struct MwaTile {
  static constexpr int dipoles = 16;
  static constexpr int dead_delay = 32;  ///< This delay turns a dipole off in both feeds.

  std::array<int, dipoles> delays{};   ///< In steps of 435 ps.
  std::array<bool, dipoles> dead_x{};  ///< The x dipoles lie east-west.
  std::array<bool, dipoles> dead_y{};
  double dipole_height_m = 0.278;
};

/// The analytic beam, which is 1 at the zenith for a whole tile without delays. Throws InputError for a delay that is
/// not from 0 to 32.
ApertureArray mwa_tile_beam(const MwaTile& tile);

}  // namespace fringekit
