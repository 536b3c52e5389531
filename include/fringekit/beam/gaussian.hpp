#pragma once

#include "fringekit/core/math.hpp"

namespace fringekit {

/// A round, real beam that both feeds share. Its width goes as 1 / frequency.
struct GaussianPattern {
  double fwhm_rad = 0;  ///< Of the power pattern, at the reference frequency.
  double reference_frequency_hz = 0;
};

namespace detail {

/// The voltage response towards (l, m, n) about the boresight: 1 on it, and sqrt(1/2) at half the FWHM.
/// It goes by the true angle, so the far side of the sky does not mirror the main lobe.
template <class Real>
KOKKOS_INLINE_FUNCTION Real gaussian_voltage(const GaussianPattern& pattern, double l, double m, double n,
                                             double frequency_hz) {
  require_precision<Real>();
  const double angle_rad = Kokkos::atan2(math::sqrt(l * l + m * m), n);
  const double widths = angle_rad * frequency_hz / (pattern.fwhm_rad * pattern.reference_frequency_hz);
  return static_cast<Real>(Kokkos::exp2(-2 * widths * widths));
}

}  // namespace detail
}  // namespace fringekit
