#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit {

/// A Stokes I image in Jy/beam, in the SIN projection.
/// Pixel (y, x) is at l = -(x - width / 2) pixel_rad and m = (y - height / 2) pixel_rad, so east is at low x.
struct SkyImage {
  std::int64_t width = 0;
  std::int64_t height = 0;
  double pixel_rad = 0;
  Direction centre;
  double frequency_hz = 0;  ///< The middle of the band.
  double bandwidth_hz = 0;
  JulianDate start;
  std::string telescope;
  Vector3 telescope_itrf_m{};
  FloatWidth precision = FloatWidth::single_precision;  ///< In which it was made, and is to be stored.
  std::vector<double> pixels;                           ///< (y, x).
  std::vector<std::string> history;
};

}  // namespace fringekit
