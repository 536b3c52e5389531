#pragma once

// The weights with which a point is shared among pixels: a sinc under a window. They interpolate any fringe within a
// band, whatever its frequency, so nothing has to be divided out afterwards.

#include "core/series.hpp"

namespace fringekit::detail {

template <class Real>
class DrawingKernel {
 public:
  /// `band` is in turns for each pixel.
  DrawingKernel(int taps, double band)
      : steepness_(static_cast<Real>(log2_e * pi * taps * (0.5 - band))),
        inverse_reach_(static_cast<Real>(2.0 / taps)) {}

  /// What all taps share, for a point that is `offset` past its nearest pixel.
  KOKKOS_FORCEINLINE_FUNCTION static Real shared_sine(Real offset) {
    return offset * power_series < HalfTurnSeries<2>, is_single<Real> ? 7 : 11 > (offset * offset);
  }

  /// A weight is `scale` times 2 to the power of minus `halvings`.
  struct Factors {
    Real scale;
    Real halvings;
  };

  /// Of the pixel that is `step` past the nearest. The scale is 0 beyond the taps. `offset` is not 0.
  KOKKOS_FORCEINLINE_FUNCTION Factors factors(int step, Real offset, Real sine) const {
    const Real distance = offset - static_cast<Real>(step), along = distance * inverse_reach_;
    const Real square = along * along, inside = square < 1 ? 1 - square : 1;
    // The window is exp(-steepness (1 - root)). One division serves both the sinc and a form of that which does not
    // cancel.
    const Real sum = 1 + quick_sqrt(inside), inverse = reciprocal(sum * distance);
    const Real scale = sine * inverse * sum * static_cast<Real>(1 - 2 * (step & 1));
    return {square < 1 ? scale : 0, steepness_ * square * (inverse * distance)};
  }

  KOKKOS_FORCEINLINE_FUNCTION Real tap(int step, Real offset, Real sine) const {
    const Factors own = factors(step, offset, sine);
    return own.scale * halvings(own.halvings);
  }

 private:
  Real steepness_;
  Real inverse_reach_;
};

}  // namespace fringekit::detail
