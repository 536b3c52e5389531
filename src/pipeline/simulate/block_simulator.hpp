#pragma once

#include <vector>

#include "fringekit/random/xorwow.hpp"
#include "operators/drawn/sky_sum.hpp"
#include "operators/scene/corruptions.hpp"
#include "pipeline/simulate/solved_sum.hpp"
#include "stream/device_block.hpp"

namespace fringekit::detail {

/// Computes a simulation's blocks: their rows, their noise, and the sky's sum.
template <class Real>
class BlockSimulator {
 public:
  /// Allocates all that the run needs on the device. `scene` and `drawn` outlive the simulator.
  BlockSimulator(const RunExec& exec, const Scene& scene, const DrawnSky& drawn, const BlockPlan& plan,
                 const ScanOffset& offset);
  // A run that ends in an exception may leave work queued that reads its arrays.
  ~BlockSimulator() { exec_.fence(); }
  BlockSimulator(const BlockSimulator&) = delete;
  BlockSimulator& operator=(const BlockSimulator&) = delete;

  /// Keeps up to `bytes` of the drawn sources on the device.
  void fill_cache(Index bytes) { sum_.fill_cache(bytes); }

  /// Queues the work for a block of zeros, and gives it its rows, which hold until the next call. `range` is its place
  /// in the whole observation: whole times, and no more than the plan's block. The instance must have been fenced.
  void fill(const BlockRange& range, DeviceBlock<Real>& block);

 private:
  void make_moments(const BlockRange& range);
  void draw_noise(const BlockRange& range, bool has_new_channels, Complex<Real>* vis);

  RunExec exec_;
  const Scene& scene_;
  ScanOffset offset_;
  Index rows_per_time_;
  BlockRange range_;
  SkySum<Real> sum_;
  std::optional<SolvedSum<Real>> solved_;
  StagedArray<std::int32_t> lower_antenna_;
  StagedArray<std::int32_t> higher_antenna_;
  Array<Baseline*> baselines_;
  StagedArray<double> root_sigma_;
  RandomStates<> states_;
  std::vector<Moment> moments_;
  std::vector<VisibilityRow> rows_;
};

}  // namespace fringekit::detail
