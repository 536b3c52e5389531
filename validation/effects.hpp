#pragma once

// Seeded spherical waves and screens.

#include <cmath>

#include "fringekit/model/beam.hpp"
#include "fringekit/model/ionosphere.hpp"

namespace fringekit::test {

/// The coefficients fall with the degree, as a real element's do.
inline SphericalWaves seeded_waves(int degree, int seed) {
  SphericalWaves waves;
  for (int k = 1; k <= degree * (degree + 2); ++k) {
    waves.te.push_back(std::polar(1.0 / k, 1.7 * k * k + seed));
    waves.tm.push_back(std::polar(2.0 / k, 0.9 * k * (k + seed)));
  }
  return waves;
}

/// Ripples of a fifth of a TECU on 10, in a plane for each integration.
inline TecCube rippled_screen(std::int64_t pixels, double pixel_m, std::int64_t planes) {
  const auto read_plane = [pixels](std::int64_t plane) {
    std::vector<double> values;
    for (std::int64_t row = 0; row < pixels; ++row) {
      for (std::int64_t column = 0; column < pixels; ++column) {
        const auto x = static_cast<double>(column + plane), y = static_cast<double>(row);
        values.push_back(10 + 0.2 * std::sin(0.05 * x + std::cos(0.03 * y)));
      }
    }
    return values;
  };
  return {pixels, pixels, planes, pixel_m, 0, read_plane};
}

}  // namespace fringekit::test
