#include "fringekit/model/observation.hpp"

namespace fringekit {

std::vector<double> channel_frequencies_hz(const Observation& observation) {
  std::vector<double> frequencies(observation.channels);
  for (std::size_t channel = 0; channel < frequencies.size(); ++channel) {
    frequencies[channel] = observation.first_frequency_hz + static_cast<double>(channel) * observation.channel_width_hz;
  }
  return frequencies;
}

}  // namespace fringekit
