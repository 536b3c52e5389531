#pragma once

#include <cmath>

#include "fringekit/predict/terms.hpp"

namespace fringekit::detail {

/// Turns the u and v axes about w until v points to the Earth's pole, as the correlator's time smearing assumes.
/// Antennas, sources and ellipses all turn, so no phase or envelope changes.
struct PolarFrame {
  math::SinCos<double> bearing;      ///< Of the pole, from v towards u.
  math::SinCos<double> declination;  ///< Of w.

  KOKKOS_INLINE_FUNCTION Triple vector(const Triple& x) const {
    return {{x[0] * bearing.cos - x[1] * bearing.sin, x[0] * bearing.sin + x[1] * bearing.cos, x[2]}};
  }

  KOKKOS_INLINE_FUNCTION Triple ellipse(const Triple& abc) const {
    const double s = bearing.sin;
    const double c = bearing.cos;
    return {{envelope_exponent(abc, c, -s), (abc[0] - abc[2]) * s * c + abc[1] * (c * c - s * s),
             envelope_exponent(abc, s, c)}};
  }

  /// A turned uvw along Earth-fixed axes in which the hour angle is 0.
  KOKKOS_INLINE_FUNCTION Triple earth_fixed(const Triple& uvw) const {
    return {{uvw[2] * declination.cos - uvw[1] * declination.sin, uvw[0],
             uvw[2] * declination.sin + uvw[1] * declination.cos}};
  }
};

/// `pole` is along the u, v and w axes, and not zero.
inline PolarFrame polar_frame(const Triple& pole) {
  return {math::sincos(std::atan2(pole[0], pole[1])), math::sincos(std::atan2(pole[2], std::hypot(pole[0], pole[1])))};
}

}  // namespace fringekit::detail
