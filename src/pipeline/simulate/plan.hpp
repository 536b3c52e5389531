#pragma once

#include "operators/drawn/split.hpp"
#include "pipeline/simulate/survey.hpp"
#include "stream/block_stream.hpp"

namespace fringekit::detail {

struct SimulationPlan {
  BlockPlan block;
  std::int64_t memory_bytes = 0;  ///< The run's peak, host and device together.
};

/// Throws InputError, with the amount needed, if one time and one channel do not fit in memory. `stored` is the
/// precision of the output, and the options have that of the arithmetic.
SimulationPlan plan_blocks(const Scene& scene, const DrawnSky& drawn, const SkySurvey& survey, std::int64_t parts,
                           const RunOptions& options, FloatWidth stored);

StreamShape stream_shape(const Scene& scene, const BlockPlan& plan);

/// The part of an estimate that goes to starting the device.
inline constexpr double starting_s = is_host<RunExec> ? 0 : 0.5;

/// `risen` is the number of sources that count, summed over the times that one rank takes, and `drawn_s` is its
/// share of `DrawnSky::seconds`.
double estimate_seconds(const Scene& scene, const BlockPlan& plan, FloatWidth precision, double risen, double drawn_s);

}  // namespace fringekit::detail
