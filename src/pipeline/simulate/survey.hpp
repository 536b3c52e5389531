#pragma once

#include "fringekit/stream/run_options.hpp"
#include "operators/drawn/split.hpp"

namespace fringekit::detail {

struct SkySurvey {
  std::int64_t ever_risen = 0;
  double risen_over_times = 0;  ///< The sum of each time's count.
  std::int64_t ever_outside_beam = 0;
  std::int64_t times_centre_is_lost = 0;
  bool has_flags = false;  ///< Whether `flag_samples` may flag any.
  bool has_time_in_leap_second = false;
};

/// Follows the sky through the observation. The ranks share its times.
SkySurvey survey_sky(const Scene& scene, const DrawnSky& drawn, const Ranks& ranks);

/// Warns of what would surprise in a survey of this many times.
void warn_of(const SkySurvey& survey, const Simulation& simulation, std::int64_t times);

}  // namespace fringekit::detail
