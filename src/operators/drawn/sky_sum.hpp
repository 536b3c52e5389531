#pragma once

#include "operators/drawn/drawn_sum.hpp"
#include "operators/scene/scene_sum.hpp"

namespace fringekit::detail {

/// Sums a whole sky through a scene's instrument: the scene's own sources directly, and the others by drawing them.
template <class Real>
class SkySum {
 public:
  /// Allocates for up to `rows` rows at once. `scene` and `drawn` outlive it.
  SkySum(const RunExec& exec, const Scene& scene, const DrawnSky& drawn, const BlockPlan& plan, Index rows,
         typename SceneSum<Real>::Gains gains);

  /// What the drawn part takes on the device for each row of this many channels, beside `DrawnSky::memory`.
  static Index drawn_row_bytes(const DrawnSky& drawn, Index channels) {
    return drawn ? Index{sizeof(DrawnRow)} + channels * DrawnSum::sample_bytes(drawn) : 0;
  }

  void fill_cache(Index bytes);

  /// As in SceneSum.
  void load(std::span<const Moment> moments, const IndexRun& channels);
  const double* antenna_uvw_m(const Moment& moment) const { return direct_.antenna_uvw_m(moment); }

  /// Queues the sums for the loaded moments, each with its rows.
  void add(std::span<const Moment> moments, std::span<const MomentRows<Real>> rows);

 private:
  RunExec exec_;
  const Scene& scene_;
  const DrawnSky& sky_;
  SceneSum<Real> direct_;
  IndexRun channels_{};
  StagedArray<std::uint8_t> kind_of_antenna_;
  Array<DrawnRow*> drawn_rows_;
  std::optional<DrawnSum> drawn_;
};

}  // namespace fringekit::detail
