#pragma once

// A row's phasor, envelope and smearing without branches or calls, so that a loop over channels vectorises or unrolls.

#include "core/series.hpp"

namespace fringekit::detail {

/// Some half turns as a whole number of them and a rest in [-1/2, 1/2].
template <class Real>
struct HalfTurns {
  Real rest;
  BitsOf<Real> odd;  ///< The sign bit, if the whole number is odd.

  KOKKOS_FORCEINLINE_FUNCTION explicit HalfTurns(Real count) {
    const Real shifted = count + rounder<Real>;
    rest = count - (shifted - rounder<Real>);
    odd = bits_as<BitsOf<Real>>(shifted) << (8 * sizeof(Real) - 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION Real with_sign(Real value) const {
    return bits_as<Real>(bits_as<BitsOf<Real>>(value) ^ odd);
  }

  /// Of the rest, to 4e-8 in float and 3e-14 in double. The cosine's error is smaller.
  KOKKOS_FORCEINLINE_FUNCTION Real sinc() const {
    return power_series<HalfTurnSeries<2>, (is_single<Real> ? 6 : 9)>(rest * rest);
  }
  KOKKOS_FORCEINLINE_FUNCTION Real cosine() const {
    return power_series<HalfTurnSeries<1>, (is_single<Real> ? 7 : 10)>(rest * rest);
  }
};

/// The sine and cosine of a b turns, for any product whose fraction a double holds. Good to 1e-6 in float.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION math::SinCos<Real> quick_phasor(double a, double b) {
  if constexpr (!is_single<Real>) {
    const HalfTurns<double> angle(2 * a * b);
    return {angle.with_sign(pi * angle.rest * angle.sinc()), angle.with_sign(angle.cosine())};
  } else {
    const double shifted = multiply_add(a, b, rounder<double>);
#ifdef FRINGEKIT_NATIVE_SINES
    // Narrowing would queue for the unit that takes the sines. Adding `fine` leaves the fraction in the low 23 bits.
    constexpr double fine = rounder<double> / (1 << 23);
    const auto low =
        static_cast<std::uint32_t>(bits_as<std::uint64_t>(multiply_add(a, b, (rounder<double> + fine) - shifted)));
    const float radians = (bits_as<float>((low & 0x007fffffU) ^ 0x3fc00000U) - 1.5F) * static_cast<float>(2 * pi);
    return native_sincos(radians);
#else
    const HalfTurns<float> angle(2 * static_cast<float>(multiply_add(a, b, rounder<double> - shifted)));
    return {angle.with_sign(static_cast<float>(pi) * angle.rest * angle.sinc()), angle.with_sign(angle.cosine())};
#endif
  }
}

/// 2^-x for x >= 0.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real quick_halvings(Real x) {
#ifdef FRINGEKIT_DEVICE_CODE
  if constexpr (is_single<Real> && device_has_exp2) return native_exp2(-x);
#endif
  return halvings(x);
}

/// sinc(pi x) sinc(pi y): the mean of a phasor that sweeps through x turns along one axis and y along another.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real quick_smearing(Real x, Real y) {
  // Past this the factor is below the precision, and the whole half turns could not be counted.
  constexpr Real widest = rounder<Real> / 4;
  // Keeps 0 / 0 away, and changes no result.
  constexpr Real narrowest = 1e-10F;
  x = math::max(math::min(math::abs(x), widest), narrowest);
  y = math::max(math::min(math::abs(y), widest), narrowest);
  const HalfTurns<Real> first(x), second(y);
  return first.with_sign(first.sinc()) * second.with_sign(second.sinc()) *
         (first.rest * second.rest * reciprocal(x * y));
}

}  // namespace fringekit::detail
