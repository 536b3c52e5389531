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

  /// The weight of the pixel that is `step` past the nearest, or 0 beyond the taps. `offset` is not 0.
  KOKKOS_FORCEINLINE_FUNCTION Real tap(int step, Real offset, Real sine) const {
    const Real distance = offset - static_cast<Real>(step), along = distance * inverse_reach_;
    const Real square = along * along, inside = square < 1 ? 1 - square : 1;
    // The window is exp(-steepness (1 - root)). One division serves both the sinc and a form of that which does not
    // cancel.
    const Real sum = 1 + quick_sqrt(inside), inverse = reciprocal(sum * distance);
    const Real value = sine * inverse * sum * halvings(steepness_ * square * (inverse * distance));
    return square < 1 ? value * static_cast<Real>(1 - 2 * (step & 1)) : 0;
  }

 private:
  Real steepness_;
  Real inverse_reach_;
};

}  // namespace fringekit::detail
