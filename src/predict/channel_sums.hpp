#pragma once

// The sum over sources where every antenna has the same beam, so that it is part of the brightness. No Jones term is
// made: a baseline steps its phase and its time smearing from channel to channel.

#include "core/backends.hpp"
#include "core/phasors.hpp"
#include "core/placed.hpp"
#include "fringekit/predict/terms.hpp"

namespace fringekit::detail {

/// The channels that share a source's sines and cosines.
template <class Real>
inline constexpr int channel_group = is_single<Real> || !is_host<Kokkos::DefaultExecutionSpace> ? 16 : 8;

/// A sum that is kept in registers joins the one in memory after this many sources. In float, the rounding of equal
/// terms adds up to 4e-6 of such a sum.
template <class Real>
inline constexpr int sources_in_run = is_single<Real> ? 256 : 1 << 20;

/// Calls `sum(first, end)` for each run of some sources, and once even if there are none.
template <class Real, class Sum>
KOKKOS_FORCEINLINE_FUNCTION void each_run(int first, int end, const Sum& sum) {
  do {
    sum(first, math::min(first + sources_in_run<Real>, end));
    first += sources_in_run<Real>;
  } while (first < end);
}

template <class Real>
struct ChannelSumJob {
  const Baseline* baselines;
  Index rows;

  const PlacedSource* sources;  ///< In the polar frame.
  const double* gaussian_abc;   ///< (source, 3), or null for points.
  int source_count;
  int stokes_count;  ///< 1 or 4.

  /// (group, source, channel in the order of channel_losses.hpp, Stokes), over the groups that hold `channels`. Each
  /// flux is multiplied by the band's first frequency over its own, which completes the time smearing's sinc.
  const Real* brightness;

  ChannelGrid band;
  IndexRun channels;
  double smearing_width_per_m;  ///< The bandwidth over c.
  math::SinCos<double> declination;

  int partial_sums;     ///< Each takes a range of the sources.
  bool adds;            ///< To the sums that are there, rather than starting them.
  Complex<Real>* sums;  ///< (partial, channel, Stokes, row).
};

template <class Real>
void queue_channel_sums(const Kokkos::DefaultExecutionSpace& exec, const ChannelSumJob<Real>& job);

}  // namespace fringekit::detail
