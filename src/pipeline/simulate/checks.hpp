#pragma once

#include "fringekit/pipeline/simulate.hpp"

namespace fringekit::detail {

/// Throws InputError for a value that makes no sense or a size past the limits. It allocates nothing.
void check_inputs(const Simulation& simulation, FloatWidth precision);

/// Of the real or the imaginary part of one sample; 0 without noise.
double noise_sigma_jy(const Simulation& simulation);

inline double channel_frequency_hz(const Observation& observation, std::int64_t channel) {
  return observation.first_frequency_hz + static_cast<double>(channel) * observation.channel_width_hz;
}

}  // namespace fringekit::detail
