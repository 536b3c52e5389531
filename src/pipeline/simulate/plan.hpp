#pragma once

#include "fringekit/pipeline/simulate.hpp"

namespace fringekit::detail {

/// The largest block of a run: whole times by a range of channels.
struct BlockPlan {
  std::int64_t times = 0;
  std::int64_t channels = 0;
  std::int64_t memory_bytes = 0;  ///< The run's peak, host and device together.
};

/// Throws InputError, with the amount needed, if one time and one channel do not fit in the limit.
BlockPlan plan_blocks(const Simulation& simulation, const RunOptions& options);

}  // namespace fringekit::detail
