#pragma once

#include <cmath>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/types.hpp"

/// Maths for host and device that stays in its argument's precision. Any type but float or double fails to compile;
/// min and max take integers too.
namespace fringekit::math {

template <class Real>
struct SinCos {
  Real sin;
  Real cos;
};

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real abs(Real x) {
  detail::require_precision<Real>();
  return Kokkos::fabs(x);
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real floor(Real x) {
  detail::require_precision<Real>();
  return Kokkos::floor(x);
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION constexpr T min(T a, T b) {
  if constexpr (!std::is_integral_v<T>) detail::require_precision<T>();
  return b < a ? b : a;
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION constexpr T max(T a, T b) {
  if constexpr (!std::is_integral_v<T>) detail::require_precision<T>();
  return a < b ? b : a;
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real sqrt(Real x) {
  detail::require_precision<Real>();
  return Kokkos::sqrt(x);
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real rsqrt(Real x) {
  detail::require_precision<Real>();
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  return Kokkos::rsqrt(x);
#else
  return 1 / Kokkos::sqrt(x);
#endif
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real sin(Real x) {
  detail::require_precision<Real>();
  return Kokkos::sin(x);
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real cos(Real x) {
  detail::require_precision<Real>();
  return Kokkos::cos(x);
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION SinCos<Real> sincos(Real x) {
  return {math::sin(x), math::cos(x)};
}

/// sin(pi x) and cos(pi x), to an ulp or two for any finite x and exact at multiples of 1/2.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION SinCos<Real> sincospi(Real x) {
  detail::require_precision<Real>();
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  SinCos<Real> result;
  if constexpr (std::is_same_v<Real, float>) {
    ::sincospif(x, &result.sin, &result.cos);
  } else {
    ::sincospi(x, &result.sin, &result.cos);
  }
  return result;
#else
  const Real reduced = x - 2 * std::rint(x / 2);
  const Real quarter_turns = std::rint(2 * reduced);
  const auto [sine, cosine] = math::sincos(static_cast<Real>(pi) * (reduced - quarter_turns / 2));
  if (quarter_turns == 0) return {sine, cosine};
  if (quarter_turns == 1) return {cosine, -sine};
  if (quarter_turns == -1) return {-cosine, sine};
  return {-sine, -cosine};
#endif
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Complex<Real> make_complex(Real real, Real imag) {
  detail::require_precision<Real>();
  return {real, imag};
}

/// exp(2 pi i turns). Whole turns are taken off in double before the rest is narrowed to `Real`.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Complex<Real> phasor(double turns) {
  const auto [sine, cosine] = math::sincospi(static_cast<Real>(2 * (turns - std::rint(turns))));
  return {cosine, sine};
}

}  // namespace fringekit::math
