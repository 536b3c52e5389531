#pragma once

#include <cstdint>
#include <vector>

#include "fringekit/model/geometry.hpp"

namespace fringekit {

/// A tracking observation on a regular grid of times and channels.
struct Observation {
  Direction phase_centre;
  JulianDate start;  ///< Of the first integration.
  double integration_s = 0;
  std::int64_t times = 0;
  double first_frequency_hz = 0;  ///< The centre of the first channel.
  double channel_width_hz = 0;
  std::int64_t channels = 0;
  bool smearing = true;
  bool autocorrelations = false;
  EarthOrientation earth;
};

/// Thermal noise of sigma = SEFD / sqrt(2 width integration) in each of the real and imaginary parts.
struct Noise {
  double sefd_jy = 0;
  std::uint64_t seed = 0;
};

std::vector<double> channel_frequencies_hz(const Observation& observation);

}  // namespace fringekit
