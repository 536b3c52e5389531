#pragma once

// Samples that cannot see the field are flagged, so that their zeros do not dilute an image.

#include "operators/scene/scene.hpp"

namespace fringekit::detail {

inline bool has_filter(const Observation& observation) {
  return observation.filter.shortest > 0 || observation.filter.longest < BaselineFilter().longest;
}

/// Sets `flagged` for a range of whole times, as (row, channel, correlation). A row is flagged if either of its
/// antennas has lost the phase centre, and a sample if the baseline filter leaves it out.
void flag_samples(const Scene& scene, const BlockRange& range, std::vector<std::uint8_t>& flagged);

}  // namespace fringekit::detail
