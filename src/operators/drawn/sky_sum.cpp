#include "operators/drawn/sky_sum.hpp"

#include <utility>

#include "operators/drawn/scene_task.hpp"
#include "predict/channel_losses.hpp"

namespace fringekit::detail {
namespace {

/// Takes a moment's baselines out of its polar frame, so that the rows of all moments share their axes.
struct ListDrawnRows {
  const Baseline* baselines;
  PolarFrame frame;
  Triple origin;
  const std::uint8_t* kind_of_antenna;
  DrawnRow* rows;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Baseline& row = baselines[item];
    const Triple sweep_m = sweep_of(row.uvw_m, frame.declination, row.turn_rad);
    const PolarFrame back{{-frame.bearing.sin, frame.bearing.cos}, frame.declination};
    rows[item] = {back.vector(row.uvw_m),
                  back.vector(sweep_m),
                  inner(row.uvw_m, origin),
                  inner(sweep_m, origin),
                  {kind_of_antenna[row.lower], kind_of_antenna[row.higher]}};
  }
};

}  // namespace

template <class Real>
SkySum<Real>::SkySum(const RunExec& exec, const Scene& scene, const DrawnSky& drawn, const BlockPlan& plan, Index rows,
                     typename SceneSum<Real>::Gains gains)
    : exec_(exec), scene_(scene), sky_(drawn), direct_(exec, scene, plan, std::move(gains)) {
  if (!drawn) return;
  kind_of_antenna_ = {exec, "kinds_of_beam", drawn.task.beams.kind_of_antenna};
  drawn_rows_ = allocate<DrawnRow*>(exec, "fringekit::drawn::rows", rows);
  drawn_.emplace(exec, drawn, &scene, rows, plan.channels);
}

template <class Real>
void SkySum<Real>::fill_cache(Index bytes) {
  if (drawn_) drawn_->fill_cache(bytes);
}

template <class Real>
void SkySum<Real>::load(std::span<const Moment> moments, const IndexRun& channels) {
  channels_ = channels;
  direct_.load(moments, channels);
}

template <class Real>
void SkySum<Real>::add(std::span<const Moment> moments, std::span<const MomentRows<Real>> rows) {
  for (std::size_t k = 0; k < moments.size(); ++k) direct_.add(moments[k], rows[k]);
  if (!drawn_) return;

  Index first = 0;
  for (std::size_t k = 0; k < moments.size(); first += rows[k++].count) {
    const Triple shift = rows[k].off_centre.value_or(OffCentre{}).shift;
    const Triple origin{{-shift[0], -shift[1], (scene_.observation().drift ? 0 : 1) - shift[2]}};
    Kokkos::parallel_for("fringekit::drawn::list_rows", Range<RunExec>(exec_, 0, rows[k].count),
                         ListDrawnRows{rows[k].rows, polar_frame_of(moments[k]), origin, kind_of_antenna_.device(),
                                       drawn_rows_.data() + first});
  }
  drawn_->start(drawn_rows_.data(), first, channels_);
  first = 0;
  for (std::size_t k = 0; k < moments.size(); first += rows[k++].count) {
    drawn_->add_moving(view_of(scene_, moments[k]), IndexRun{first, rows[k].count});
    direct_.add_stokes(moments[k], rows[k], drawn_->sums() + first * channels_.count * sky_.elements(), sky_.elements(),
                       sky_.task.beams.method.feeds_after_sum);
  }
}

template class SkySum<float>;
template class SkySum<double>;

}  // namespace fringekit::detail
