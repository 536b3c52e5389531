#pragma once

#include <memory>

#include "pipeline/simulate/plan.hpp"

namespace fringekit::detail {

/// Computes a simulation's blocks on the device, one at a time: `start`, `wait`, then `copy`. Where
/// `computes_while_copying`, the next `start` may come before that `copy`.
template <class Real>
class BlockSimulator {
 public:
  /// Allocates all that the run needs on the device. `scene` outlives the simulator.
  BlockSimulator(const Scene& scene, const BlockPlan& plan);
  ~BlockSimulator();
  BlockSimulator(const BlockSimulator&) = delete;
  BlockSimulator& operator=(const BlockSimulator&) = delete;

  /// Queues the work for a range of whole times that is no larger than the plan's block.
  void start(const BlockRange& range);

  /// Fills in the block's rows while that work goes on, and then waits for it.
  void wait(VisibilityBlock<Real>& block);

  void copy(VisibilityBlock<Real>& block);

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace fringekit::detail
