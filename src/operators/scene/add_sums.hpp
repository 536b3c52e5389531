#pragma once

#include "fringekit/correlate/correlator.hpp"
#include "operators/scene/beam_evaluator.hpp"
#include "operators/scene/method.hpp"

namespace fringekit::detail {

/// Adds a window's sums over sources to one moment's samples, after applying what does not depend on the source.
template <class Real>
struct AddSums {
  SumLayout layout;
  Index elements;
  Index partial_sums;
  bool feeds_after_sum;
  bool circular;
  BaselineFilter filter;

  const Baseline* rows;
  Index row_count;
  Index antennas;
  const PlacedAntenna* placed;
  ChannelGrid band;
  IndexRun window;
  const Complex<Real>* sums;
  const Complex<Real>* gains;  ///< (channel of the window, antenna, feed), or null.

  Complex<Real>* vis;  ///< At the window's first channel.
  Index row_stride;
  Index correlations;
  const Complex<double>* drawn = nullptr;  ///< In place of `sums`, for that layout.

  KOKKOS_INLINE_FUNCTION Matrix2<Real> sum_of(Index channel, Index row, Index p, Index q) const {
    if (layout == SumLayout::matrices_of_rows) return load_matrix(sums, channel * row_count + row);
    if (layout == SumLayout::antenna_pairs) {
      const Index baselines = baseline_count(antennas);
      const Index at = channel * (baselines + antennas) + (p == q ? baselines + p : baseline_index(p, q, antennas));
      if (elements == 1) return scalar_matrix(sums[at]);
      Matrix2<Real> sum = load_matrix(sums, at);
      for (Index partial = 1; partial < partial_sums; ++partial) {
        sum = sum + load_matrix(sums, partial * window.count * (baselines + antennas) + at);
      }
      return sum;
    }
    const auto total = [&](Index k) {
      Complex<double> sum;
      if (drawn != nullptr && k < elements) sum = drawn[(row * window.count + channel) * elements + k];
      for (Index partial = 0; partial < partial_sums && k < elements; ++partial) {
        sum += converted<double>(sums[((partial * window.count + channel) * elements + k) * row_count + row]);
      }
      return converted<Real>(sum);
    };
    return brightness(Feed::linear, total(0), total(1), total(2), total(3));
  }

  KOKKOS_INLINE_FUNCTION bool passes_filter(const Baseline& row, Index channel) const {
    const double u = row.plane_m[0], v = row.plane_m[1];
    const double length = math::sqrt(u * u + v * v) * (filter.in_metres ? 1 : band.at(static_cast<double>(channel)));
    return row.lower == row.higher || (length >= filter.shortest && length <= filter.longest);
  }

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    const Index channel = item / row_count;
    const Baseline& row = rows[item % row_count];
    const Index p = row.lower, q = row.higher;
    if (!passes_filter(row, window.first + channel)) return;

    Matrix2<Real> value = sum_of(channel, item % row_count, p, q);
    if (feeds_after_sum) {
      value = feed_matrix<Real>(placed[p].feed_angle, circular) * value *
              adjoint(feed_matrix<Real>(placed[q].feed_angle, circular));
    }
    if (gains != nullptr) {
      const Complex<Real>* const left = gains + 2 * (channel * antennas + p);
      const Complex<Real>* const right = gains + 2 * (channel * antennas + q);
      const Complex<Real> x = Kokkos::conj(right[0]), y = Kokkos::conj(right[1]);
      value = {left[0] * value.xx * x, left[0] * value.xy * y, left[1] * value.yx * x, left[1] * value.yy * y};
    }
    if (p == q && inner(row.uvw_m, row.uvw_m) == 0) {
      value = {{value.xx.real(), 0}, value.xy, Kokkos::conj(value.xy), {value.yy.real(), 0}};
    } else if (row.higher_first) {
      value = adjoint(value);
    }

    Complex<Real>* const sample = vis + row.place * row_stride + channel * correlations;
    if (correlations == 1) {
      *sample += value.xx;
    } else {
      store_matrix(sample, 0, load_matrix(sample, 0) + value);
    }
  }
};

}  // namespace fringekit::detail
