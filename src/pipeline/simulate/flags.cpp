#include "pipeline/simulate/flags.hpp"

#include <cmath>

#include "fringekit/core/constants.hpp"
#include "pipeline/simulate/solved_sum.hpp"

namespace fringekit::detail {

void flag_samples(const Scene& scene, const BlockRange& range, std::vector<std::uint8_t>& flagged) {
  const Observation& observation = scene.observation();
  const BaselineFilter& filter = observation.filter;
  const std::int64_t rows = rows_per_time(scene.simulation());
  const std::int64_t correlations = correlation_count(observation);
  flagged.assign(range.rows * range.channels * correlations, 0);
  auto row = flagged.begin();
  std::vector<bool> has_lost_centre(scene.antennas());
  std::vector<Vector3> uvw_m(scene.antennas());
  for (std::int64_t time = range.first_row / rows; row != flagged.end(); ++time) {
    const Moment moment = scene.oriented(time);
    for (std::int64_t antenna = 0; antenna < scene.antennas(); ++antenna) {
      has_lost_centre[antenna] = scene.has_lost_centre(moment, antenna);
      uvw_m[antenna] = scene.true_uvw_m(moment, antenna);
    }
    scene.each_pair([&](std::int32_t p, std::int32_t q) {
      if (has_lost_centre[p] || has_lost_centre[q]) {
        std::fill_n(row, range.channels * correlations, 1);
      } else if (p != q && has_filter(observation)) {
        const double length_m = std::hypot(uvw_m[p][0] - uvw_m[q][0], uvw_m[p][1] - uvw_m[q][1]);
        for (std::int64_t k = 0; k < range.channels; ++k) {
          const double per_m = channel_frequency_hz(observation, range.first_channel + k) / light_speed_m_per_s;
          const double length = filter.in_metres ? length_m : length_m * per_m;
          if (length < filter.shortest || length > filter.longest) std::fill_n(row + k * correlations, correlations, 1);
        }
      }
      row += range.channels * correlations;
    });
  }
  if (scene.simulation().solutions) flag_unsolved_samples(scene, range, flagged);
}

}  // namespace fringekit::detail
