#include "operators/predictors/channel_runs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fringekit::detail {

std::vector<IndexRun> even_channel_runs(const RowSummary& window, bool by_width, FloatWidth precision) {
  const std::vector<double>&hz = window.header->frequency_hz, &width_hz = window.header->channel_width_hz;
  const bool single = precision == FloatWidth::single_precision;
  // No source's path differs from the phase centre's by more than twice the baseline.
  const double slack_hz = (single ? 1e-6 : 1e-11) * light_speed_m_per_s / (4 * pi * window.longest_baseline_m);
  const auto is_even = [&](const IndexRun& run) {
    const double step_hz = channel_step_hz(hz, run);
    if (step_hz == 0 || std::abs(step_hz) >= std::min(hz[run.first], hz[run.first + run.count - 1])) return false;
    for (Index k = 0; k < run.count; ++k) {
      const Index at = run.first + k;
      const double rounding_hz = 4 * std::numeric_limits<double>::epsilon() * hz[at];
      const double off_hz = std::abs(hz[run.first] + static_cast<double>(k) * step_hz - hz[at]);
      if (off_hz > std::clamp(slack_hz, rounding_hz, 1e-11 * hz[at])) return false;
      if (by_width && std::abs(width_hz[at] - width_hz[run.first]) > (single ? 1e-7 : 1e-12) * std::abs(width_hz[at])) {
        return false;
      }
    }
    return true;
  };
  std::vector<IndexRun> runs;
  for (Index first = 0; first < std::ssize(hz); first += runs.back().count) {
    // The run doubles while it stays even, and then takes ever smaller steps.
    Index count = 1, step = 1;
    const auto can_take = [&](Index more) {
      return first + count + more <= std::ssize(hz) && is_even({first, count + more});
    };
    for (; can_take(step); step *= 2) count += step;
    for (step /= 2; step > 0; step /= 2) count += can_take(step) ? step : 0;
    runs.push_back({first, count});
  }
  return runs;
}

}  // namespace fringekit::detail
