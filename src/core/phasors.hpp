#pragma once

// Phases that grow evenly from channel to channel. A group of channels takes two sines and cosines, and then steps
// outwards from its middle by x(n + 1) = 2 cos(step) x(n) - x(n - 1). That magnifies rounding by n^2 / 2, which is 30
// at the ends of the largest group.

#include "core/series.hpp"

namespace fringekit::detail {

/// A run of sources, antennas, times or channels.
struct IndexRun {
  Index first;
  Index count;
};

/// Evenly spaced channels, in wavelengths per metre.
struct ChannelGrid {
  double first;
  double step;

  KOKKOS_FORCEINLINE_FUNCTION double at(double channel) const { return first + channel * step; }
};

/// The groups of `size` channels that hold `channels`. They start at multiples of their size, counted from the band's
/// first channel, so that no value depends on which channels are asked for together.
KOKKOS_INLINE_FUNCTION IndexRun groups_of(const IndexRun& channels, Index size) {
  return {channels.first / size, (channels.first + channels.count - 1) / size - channels.first / size + 1};
}

/// What is left of `turns` when whole ones are taken off, from -1/2 to 1/2.
KOKKOS_FORCEINLINE_FUNCTION double part_turn(double turns) {
  return turns - ((turns + rounder<double>)-rounder<double>);
}

/// sin(pi t) and cos(pi t) for |t| <= 1/2.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION math::SinCos<Real> half_angle(Real t) {
  constexpr int terms = is_single<Real> ? 7 : 10;
  return {static_cast<Real>(pi) * t * power_series<HalfTurnSeries<2>, terms>(t * t),
          power_series<HalfTurnSeries<1>, terms>(t * t)};
}

/// 2 cos(angle), from the sine of half of it.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real twice_cosine(Real half_sine) {
  return 2 - 4 * half_sine * half_sine;
}

/// exp(2 pi i path frequency / c) over a group of `Size` channels, which is even.
template <class Real, int Size>
struct GroupPhasor {
  math::SinCos<Real> middle;     ///< Of the phase between the two middle channels.
  math::SinCos<Real> half_step;  ///< Of half the phase from one channel to the next.

  /// `channels` starts at the group's first.
  KOKKOS_FORCEINLINE_FUNCTION GroupPhasor(double path_m, const ChannelGrid& channels) {
    const double step = part_turn(path_m * channels.step);
    const auto half = half_angle(static_cast<Real>(part_turn(path_m * channels.first + (Size - 1) * 0.5 * step)));
    middle = {2 * half.sin * half.cos, 1 - 2 * half.sin * half.sin};
    half_step = half_angle(static_cast<Real>(step));
  }
};

/// Two neighbouring values of a sinusoid.
template <class Real>
struct Oscillator {
  Real now;
  Real before;

  KOKKOS_FORCEINLINE_FUNCTION void advance(Real twice_cosine_of_step) {
    const Real next = multiply_add(twice_cosine_of_step, now, -before);
    before = now;
    now = next;
  }
};

}  // namespace fringekit::detail
