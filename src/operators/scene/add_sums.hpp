#pragma once

#include "fringekit/correlate/correlator.hpp"
#include "operators/scene/beam_evaluator.hpp"
#include "pipeline/simulate/plan.hpp"

namespace fringekit::detail {

/// Adds a window's sums to one time's visibilities, with what does not depend on the source.
template <class Real>
struct AddSums {
  Method method;
  BaselineFilter filter;
  bool circular;
  bool higher_antenna_first;
  Index correlations;

  Index antennas;
  Index rows;
  const std::int32_t* lower_antenna;
  const std::int32_t* higher_antenna;
  const PlacedAntenna* placed;
  const double* antenna_uvw_m;

  ChannelGrid band;
  IndexRun block_channels;
  IndexRun window;
  const Complex<Real>* sums;   ///< As `ChannelSumJob` has them; or (channel, baselines and then antennas, element).
  const Complex<Real>* gains;  ///< (channel of the block, antenna, feed), or null.
  Complex<Real>* vis;          ///< (row, channel of the block, correlation).

  KOKKOS_INLINE_FUNCTION Matrix2<Real> sum_of(Index slot, Index row, Index p, Index q) const {
    if (method.kind != SumKind::shared_beam) {
      const Index baselines = baseline_count(antennas);
      const Index at = slot * (baselines + antennas) + (p == q ? baselines + p : baseline_index(p, q, antennas));
      return method.elements == 1 ? scalar_matrix(sums[at]) : load_matrix(sums, at);
    }
    const auto total = [&](Index k) {
      Complex<double> sum;
      for (Index part = 0; part < method.parts && k < method.elements; ++part) {
        sum += converted<double>(sums[((part * window.count + slot) * method.elements + k) * rows + row]);
      }
      return converted<Real>(sum);
    };
    return brightness(Feed::linear, total(0), total(1), total(2), total(3));
  }

  KOKKOS_INLINE_FUNCTION bool passes_filter(Index p, Index q, Index channel) const {
    const double u = antenna_uvw_m[3 * p] - antenna_uvw_m[3 * q],
                 v = antenna_uvw_m[3 * p + 1] - antenna_uvw_m[3 * q + 1];
    const double length = math::sqrt(u * u + v * v) * (filter.in_metres ? 1 : band.at(static_cast<double>(channel)));
    return p == q || (length >= filter.shortest && length <= filter.longest);
  }

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index row = item % rows, slot = item / rows;
    const Index p = lower_antenna[row], q = higher_antenna[row];
    if (!passes_filter(p, q, window.first + slot)) return;
    const Index channel = window.first + slot - block_channels.first;

    Matrix2<Real> value = sum_of(slot, row, p, q);
    if (method.feeds_after_sum) {
      value = feed_matrix<Real>(placed[p].feed_angle, circular) * value *
              adjoint(feed_matrix<Real>(placed[q].feed_angle, circular));
    }
    if (gains != nullptr) {
      const Complex<Real>* const left = gains + 2 * (channel * antennas + p);
      const Complex<Real>* const right = gains + 2 * (channel * antennas + q);
      const Complex<Real> x = Kokkos::conj(right[0]), y = Kokkos::conj(right[1]);
      value = {left[0] * value.xx * x, left[0] * value.xy * y, left[1] * value.yx * x, left[1] * value.yy * y};
    }
    if (p == q) {
      value = {{value.xx.real(), 0}, value.xy, Kokkos::conj(value.xy), {value.yy.real(), 0}};
    } else if (higher_antenna_first) {
      value = adjoint(value);
    }

    const Index at = row * block_channels.count + channel;
    if (correlations == 1) {
      vis[at] += value.xx;
    } else {
      store_matrix(vis, at, load_matrix(vis, at) + value);
    }
  }
};

}  // namespace fringekit::detail
