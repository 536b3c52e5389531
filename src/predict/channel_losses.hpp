#pragma once

// What a baseline loses of a source in each of a group of channels, by smearing and by resolving it. The group is
// walked outwards from its middle, as in core/phasors.hpp.

#include "core/phasors.hpp"
#include "core/placed.hpp"
#include "core/quick_terms.hpp"
#include "core/sinc_polynomials.hpp"
#include "fringekit/predict/terms.hpp"

namespace fringekit::detail {

/// The channel at each place in the walk through a group of `Size`: first up from the middle, and then down.
template <int Size>
KOKKOS_FORCEINLINE_FUNCTION constexpr int walked_channel(int place) {
  return place < Size / 2 ? Size / 2 + place : Size - 1 - place;
}

/// How far a baseline's uvw, in the polar frame, moves while the Earth turns by `turn_rad`.
KOKKOS_FORCEINLINE_FUNCTION Triple sweep_of(const Triple& uvw_m, const math::SinCos<double>& declination,
                                            double turn_rad) {
  return cross_product({{0, turn_rad * declination.cos, turn_rad * declination.sin}}, uvw_m);
}

/// Both smearing factors, times a channel's frequency over the band's first, are a sinusoid in frequency. These start
/// its oscillator.
template <class Real>
struct Losses {
  Real above;
  Real below;
  Real step;
};

template <class Real, int Size>
class ChannelLosses {
 public:
  KOKKOS_FORCEINLINE_FUNCTION ChannelLosses(const ChannelGrid& band, Index first_channel, double smearing_width_per_m)
      : channels_{band.at(static_cast<double>(first_channel)), band.step},
        smearing_width_per_m_(static_cast<Real>(smearing_width_per_m)),
        first_per_m_(static_cast<Real>(band.first)),
        middle_ratio_{static_cast<Real>(channels_.at(Size / 2.0) / band.first),
                      static_cast<Real>(channels_.at(Size / 2.0 - 1) / band.first)},
        step_ratio_(static_cast<Real>(band.step / band.first)),
        widest_(most_turns / math::max(math::abs(middle_ratio_[0]), math::abs(middle_ratio_[1]))),
        to_halvings_(log2_e * band.first * band.first) {}

  /// They start at the group's first.
  KOKKOS_FORCEINLINE_FUNCTION const ChannelGrid& channels() const { return channels_; }

  /// For a source whose path is `path_m`, and changes by `sweep_m` while the baseline is averaged.
  KOKKOS_FORCEINLINE_FUNCTION Losses<Real> smearing(double path_m, double sweep_m) const {
    const Real band = turns(path_m, smearing_width_per_m_, most_turns), time = turns(sweep_m, first_per_m_, widest_);
    const Real level = sine_over_pi(band) * reciprocal(band * time);
    const Real half_step = sine_over_pi(time * (step_ratio_ / 2));
    return {level * sine_over_pi(time * middle_ratio_[0]), level * sine_over_pi(time * middle_ratio_[1]),
            multiply_add(static_cast<Real>(-4 * pi * pi) * half_step, half_step, Real{2})};
  }

  /// How many times a Gaussian's envelope has halved in the band's first channel.
  KOKKOS_FORCEINLINE_FUNCTION Real envelope_halvings(const Triple& abc, double u_m, double v_m) const {
    return static_cast<Real>(to_halvings_ * envelope_exponent(abc, u_m, v_m));
  }

  /// The envelope at `steps` channels from the middle, going up if `half` is 0 and down if it is 1.
  KOKKOS_FORCEINLINE_FUNCTION Real envelope(Real first_halvings, int half, int steps) const {
    const Real ratio = half == 0 ? middle_ratio_[0] + static_cast<Real>(steps) * step_ratio_
                                 : middle_ratio_[1] - static_cast<Real>(steps) * step_ratio_;
    return quick_halvings(first_halvings * (ratio * ratio));
  }

 private:
  /// Past this a float could not count whole turns, and the loss is total.
  static constexpr Real most_turns = rounder<Real> / 3;

  /// It is never quite 0, which keeps 0 / 0 away.
  KOKKOS_FORCEINLINE_FUNCTION static Real turns(double length_m, Real per_m, Real most) {
    const Real count = multiply_add(math::abs(static_cast<Real>(length_m)), per_m, static_cast<Real>(1e-15));
    return is_single<Real> ? math::min(count, most) : count;
  }

  /// sin(pi t) / pi, to the tolerance of `near_sinc` relative to its value.
  KOKKOS_FORCEINLINE_FUNCTION static Real sine_over_pi(Real t) {
    constexpr int degree = is_single<Real> ? 4 : 6;
    static_assert(sinc_reach<Real, degree> >= 0.5);
    const HalfTurns<Real> angle(t);
    return angle.with_sign(angle.rest) * near_sinc<degree>(angle.rest * sinc_scale<Real, degree>);
  }

  ChannelGrid channels_;
  Real smearing_width_per_m_;
  Real first_per_m_;
  Real middle_ratio_[2];  // The frequencies of the channels above and below the middle, over the band's first.
  Real step_ratio_;
  Real widest_;  // The turns in the band's first channel that make `most_turns` in this group.
  double to_halvings_;
};

}  // namespace fringekit::detail
