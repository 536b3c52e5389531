#pragma once

#include <optional>
#include <vector>

#include "fringekit/predict/antennas.hpp"
#include "fringekit/random/xorwow.hpp"
#include "pipeline/simulate/plan.hpp"
#include "pipeline/simulate/uploaded_sky.hpp"

namespace fringekit::detail {

/// Computes a simulation's blocks on the device, one at a time: `start`, then `collect`.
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

  /// Waits for that work, and hands its result over.
  void collect(VisibilityBlock<Real>& block);

 private:
  using Exec = Kokkos::DefaultExecutionSpace;

  void load_moments(Index first_time, Index times);
  void start_from_noise();
  void add_sky(Index time_in_block);

  Exec exec_;
  const Scene& scene_;
  PredictorShape shape_;
  std::optional<BeamInterpolator<Real>> cube_;  // Before the other arrays: its upload has the memory to itself.
  UploadedSky<Real> sky_;
  AntennaPredictor<Real> predictor_;
  std::vector<double> frequency_hz_;
  Index rows_per_time_;
  StagedArray<std::int32_t> antenna1_;
  StagedArray<std::int32_t> antenna2_;
  StagedArray<double> antenna_uvw_m_;
  StagedArray<double> feed_angle_rad_;
  StagedArray<std::int32_t> risen_;
  RandomStates<> states_;
  Array<Complex<Real>*> vis_;

  BlockRange range_;
  Index first_time_ = -1;
  std::vector<Moment> moments_;
};

}  // namespace fringekit::detail
