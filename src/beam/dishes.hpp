#pragma once

// Analytic voltage patterns, towards (l, m, n) about a dish's axis.

#include <cmath>

#include "core/bessel.hpp"
#include "core/sinc_polynomials.hpp"
#include "fringekit/beam/cube.hpp"
#include "fringekit/beam/gaussian.hpp"
#include "fringekit/core/matrix.hpp"

namespace fringekit::detail {

/// A frequency's place in a table that is linear between its entries and constant beyond them.
struct Blend {
  Index lower;
  Index upper;
  double along;

  template <class Value>
  KOKKOS_FORCEINLINE_FUNCTION auto operator()(const Value& value_at) const {
    return (1 - along) * value_at(lower) + along * value_at(upper);
  }
};

KOKKOS_INLINE_FUNCTION Blend blend_at(const double* table_hz, Index count, double frequency_hz) {
  if (count < 2 || frequency_hz <= table_hz[0]) return {0, 0, 0};
  const PlaneBracket bracket = bracket_frequency(table_hz, count, frequency_hz);
  return {bracket.lower, bracket.lower + 1, 1 - bracket.lower_weight};
}

/// `pattern` holds the width of the voltage, and a reference frequency of 0 keeps that constant.
KOKKOS_INLINE_FUNCTION double oskar_gaussian_voltage(const GaussianPattern& pattern, const Triple& lmn,
                                                     double frequency_hz) {
  const double scale = pattern.reference_frequency_hz > 0 ? pattern.reference_frequency_hz / frequency_hz : 1;
  const double width = math::sin(pattern.fwhm_rad * scale);
  return Kokkos::exp2(-4 * (lmn[0] * lmn[0] + lmn[1] * lmn[1]) / (width * width));
}

struct AiryPattern {
  double diameter_m;
  double blocked;  ///< The blockage's share of the diameter.
};

KOKKOS_INLINE_FUNCTION double airy_voltage(const AiryPattern& pattern, const Triple& lmn, double frequency_hz) {
  if (lmn[2] < 0) return 0;
  const double x =
      pi * pattern.diameter_m * frequency_hz / light_speed_m_per_s * math::sqrt(lmn[0] * lmn[0] + lmn[1] * lmn[1]);
  if (x < 1e-8) return 1;
  const double blocked = pattern.blocked;
  return 2 * (bessel_j1(x) - (blocked > 0 ? blocked * bessel_j1(blocked * x) : 0)) / (x * (1 - blocked * blocked));
}

/// `lobe` is the squint along l and m, and then the power's widths along them.
KOKKOS_INLINE_FUNCTION double cosine_taper_voltage(const double (&lobe)[4], const Triple& lmn) {
  if (lmn[2] < 0) return 0;
  constexpr double half_power_radius = 1.18896478;
  const double l = (lmn[0] - lobe[0]) / lobe[2];
  const double m = (lmn[1] - lobe[1]) / lobe[3];
  const double r = half_power_radius * math::sqrt(l * l + m * m);
  // cos(pi r) / (1 - 4 r^2), without its 0 / 0.
  return pi / 2 * far_sinc(0.5 - r) / (1 + 2 * r);
}

}  // namespace fringekit::detail
