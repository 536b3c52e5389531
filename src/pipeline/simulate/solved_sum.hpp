#pragma once

#include "operators/drawn/sky_sum.hpp"
#include "operators/solutions/solution_gains.hpp"

// A simulation's calibration solutions. Everything here needs a scene that has some.

namespace fringekit::detail {

/// Throws InputError unless the solutions serve every sample and source. Returns whether any may be flagged.
bool check_scene_solutions(const Scene& scene);

/// Flags each sample for which the solution of one of the sky's directions is flagged, as DP3 does. `range` is whole
/// times of the observation, and `flagged` its (row, channel, correlation).
void flag_unsolved_samples(const Scene& scene, const BlockRange& range, std::vector<std::uint8_t>& flagged);

/// What a SolvedSum takes, host and device together.
Index solved_sum_bytes(const Scene& scene, const BlockPlan& plan, FloatWidth precision);

/// Sums the sky one direction at a time, and corrupts each sum with that direction's solutions.
template <class Real>
class SolvedSum {
 public:
  SolvedSum(const RunExec& exec, const Scene& scene, const BlockPlan& plan);

  /// Takes the place of `sum.add(moments, rows_of_moments)`. Those must lie in order in `block`, whose rows are `rows`.
  void add(SkySum<Real>& sum, std::span<const Moment> moments, std::vector<MomentRows<Real>> rows_of_moments,
           std::span<const VisibilityRow> rows, const IndexRun& channels, Complex<Real>* block);

 private:
  SkyDirections directions_;
  SolutionGains<Real> gains_;
  std::vector<Moment> moments_;  // With the risen sources of the direction in hand.
};

}  // namespace fringekit::detail
