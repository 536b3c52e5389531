#include "operators/predictors/correlation_mixer.hpp"

#include <algorithm>
#include <utility>

#include "astro/mount.hpp"
#include "operators/predictors/correlations.hpp"
#include "operators/scene/beam_evaluator.hpp"

namespace fringekit::detail {
namespace {

template <class Real>
struct MixSamples {
  const Complex<Real>* model;
  int stokes;  ///< That the model holds, or -1 if it holds matrices.
  IndexRun channels;
  bool circular;
  bool turns;
  const RowTurn* rows;            ///< Null if no row needs anything.
  const Complex<Real>* mixtures;  ///< (correlation, element of the matrix).
  Array<Complex<Real>***> vis;

  KOKKOS_INLINE_FUNCTION Matrix2<double> rotation(const math::SinCos<double>& angle) const {
    if (circular) return {{angle.cos, -angle.sin}, {}, {}, {angle.cos, angle.sin}};
    return feed_matrix<double>(angle, false);
  }

  KOKKOS_INLINE_FUNCTION Matrix2<Real> matrix_at(Index item) const {
    if (stokes < 0) return load_matrix(model, item);
    const auto flux = [&](int k) { return k == stokes ? model[item] : Complex<Real>(); };
    return brightness(circular ? Feed::circular : Feed::linear, flux(0), flux(1), flux(2), flux(3));
  }

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index row = item / channels.count, channel = channels.first + item % channels.count;
    if (rows != nullptr && !rows[row].is_placed) return;
    Matrix2<Real> value = matrix_at(item);
    if (turns) {
      value =
          converted<Real>(rotation(rows[row].first) * converted<double>(value) * adjoint(rotation(rows[row].second)));
    }
    for (std::size_t k = 0; k < vis.extent(2); ++k) {
      const Complex<Real>* const weights = mixtures + 4 * k;
      vis(row, channel, k) +=
          weights[0] * value.xx + weights[1] * value.xy + weights[2] * value.yx + weights[3] * value.yy;
    }
  }
};

}  // namespace

template <class Real>
CorrelationMixer<Real>::CorrelationMixer(const RunExec& exec, const RowSummary& window, FrameChange turning, Index rows,
                                         bool exchanged)
    : exec_(exec),
      turning_(std::move(turning)),
      circular_(has_circular_feeds(*window.header)),
      earth_(*window.header, pointing_of(*window.header)),
      needs_rows_(turning_.turns() || window.unplaced_rows > 0) {
  std::vector<Complex<Real>> mixtures;
  for (const Correlation correlation : window.header->correlations) {
    Mixture mixture = matrix_mixture(correlation, circular_);
    if (exchanged) std::ranges::reverse(mixture);
    for (const std::complex<double>& weight : mixture) mixtures.push_back(converted<Real>(Complex<double>(weight)));
  }
  mixtures_ = {exec, "mixtures", std::move(mixtures)};
  rows_ = {exec, "row_turns", needs_rows_ ? rows : 0};
  for (const Antenna& antenna : turning_.antennas) sites_.push_back(site_axes(antenna.itrf_m));
}

template <class Real>
math::SinCos<double> CorrelationMixer<Real>::turn_of(std::int32_t index, const JulianDate& time) {
  if (!turning_.turns()) return {0, 1};
  const Antenna& antenna = turning_.antennas.at(index);
  const auto angle_in = [&](PolarisationFrame frame) {
    if (frame == PolarisationFrame::sky) return 0.0;
    if (frame == PolarisationFrame::feed_angles) return antenna.feed_angle_rad;
    return antenna.feed_angle_rad + mount_angle_rad(antenna.mount, sites_[index], earth_.at(time).uvw);
  };
  return math::sincos(angle_in(turning_.to) - angle_in(turning_.from));
}

template <class Real>
void CorrelationMixer<Real>::load_rows(std::span<const VisibilityRow> rows) {
  if (!needs_rows_) return;
  RowTurn* next = rows_.host();
  for (const VisibilityRow& row : rows) {
    *next++ = {turn_of(row.antenna1, row.time), turn_of(row.antenna2, row.time), is_placed(row)};
  }
  rows_.upload(exec_, std::ssize(rows));
}

template <class Real>
void CorrelationMixer<Real>::add_matrices(const Complex<Real>* matrices, const DeviceBlock<Real>& block) const {
  add_stokes(matrices, -1, {0, block.place.range.channels}, block);
}

template <class Real>
void CorrelationMixer<Real>::add_stokes(const Complex<Real>* values, int stokes, const IndexRun& channels,
                                        const DeviceBlock<Real>& block) const {
  Kokkos::parallel_for("fringekit::predict::mix_samples",
                       Range<RunExec>(exec_, 0, block.place.range.rows * channels.count),
                       MixSamples<Real>{values, stokes, channels, circular_, turning_.turns(), rows_.device_or_null(),
                                        mixtures_.device(), block.vis});
}

template class CorrelationMixer<float>;
template class CorrelationMixer<double>;

}  // namespace fringekit::detail
