#include "pipeline/image/survey.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"

namespace fringekit::detail {

Survey survey_visibilities(VisibilitySource& source, double pixel_rad, std::int64_t block_rows) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr double day_s = 86400;
  const VisibilityHeader& header = source.header();
  Survey survey;
  survey.band_start_hz = infinity;
  for (std::size_t channel = 0; channel < header.frequency_hz.size(); ++channel) {
    const double centre = header.frequency_hz[channel];
    if (!std::isfinite(centre) || centre <= 0) {
      throw InputError("channel " + std::to_string(channel) + " has a frequency of " + std::to_string(centre) +
                       " Hz; expected more than 0");
    }
    const double width = channel < header.channel_width_hz.size() ? std::abs(header.channel_width_hz[channel]) : 0;
    survey.band_start_hz = std::min(survey.band_start_hz, centre - width / 2);
    survey.band_end_hz = std::max(survey.band_end_hz, centre + width / 2);
  }

  const auto [lowest_hz, highest_hz] = std::minmax_element(header.frequency_hz.begin(), header.frequency_hz.end());
  std::vector<VisibilityRow> rows;
  bool started = false;
  for (std::int64_t first = 0; first < header.rows; first += block_rows) {
    source.read_rows(first, std::min(block_rows, header.rows - first), rows);
    for (const VisibilityRow& row : rows) {
      const JulianDate start{row.time.day, row.time.fraction - row.integration_s / 2 / day_s};
      if (!started || (start.day - survey.start.day) + (start.fraction - survey.start.fraction) < 0) {
        survey.start = start;
      }
      started = true;

      const auto [u, v, w] = row.uvw_m;
      if (row.antenna1 == row.antenna2 || !std::isfinite(u + v + w)) continue;
      // Above this frequency the row is off the grid, and needs no kernel.
      const double edge_hz = light_speed_m_per_s / (2 * pixel_rad * std::max(std::abs(u), std::abs(v)));
      if (edge_hz < *lowest_hz) continue;
      survey.max_w = std::max(survey.max_w, std::abs(w) * std::min(edge_hz, *highest_hz) / light_speed_m_per_s);
    }
  }
  return survey;
}

}  // namespace fringekit::detail
