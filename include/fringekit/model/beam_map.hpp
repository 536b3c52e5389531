#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "fringekit/model/geometry.hpp"

namespace fringekit {

/// One antenna's beam on a square of pixels, at one time and frequency.
struct BeamMap {
  std::int64_t size = 0;
  double pixel_rad = 0;  ///< Pixel (y, x) is at l = -(x - size / 2) pixel_rad, m = (y - size / 2) pixel_rad.
  Direction centre;
  JulianDate time;
  double frequency_hz = 0;

  /// (y, x, feed, component): the Jones matrix from the sky's two components to the feeds, with their rotation but
  /// without gains. A scalar beam is on the diagonal. It is 0 below the horizon and off the sphere.
  std::vector<std::complex<double>> jones;
};

}  // namespace fringekit
