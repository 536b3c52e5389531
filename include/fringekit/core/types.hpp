#pragma once

#include <Kokkos_Complex.hpp>
#include <Kokkos_Core.hpp>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "fringekit/core/detail/kokkos_3.hpp"

namespace fringekit {

/// Counts and indices, which may pass 2^31.
using Index = std::int64_t;

/// The two precisions of Jones terms, fluxes, visibilities and grids.
template <class T>
concept Precision = std::is_same_v<T, float> || std::is_same_v<T, double>;

template <class Real>
using Complex = Kokkos::complex<Real>;

/// A complex sample of two integers, real part first.
template <class Integer>
struct alignas(2 * sizeof(Integer)) IntegerComplex {
  Integer real;
  Integer imag;
};

/// Maps an integer, real or complex type to its relatives:
///   Part     one component
///   Pair     the complex type made of two such components
///   Integer  the signed integer as wide as a component
///   Real     the precision that holds a component exactly
///   Stored   the type with the same bytes in host code and files, which needs no Kokkos
template <class T>
struct NumberTraits {
  static_assert(sizeof(T) == 0,
                "fringekit: unsupported number type; use int8_t, int16_t, int32_t, float, double, "
                "or an IntegerComplex, Kokkos::complex or std::complex of those");
};

namespace detail {

template <class P, class C, class I, class R, class S>
struct ScalarTraits {
  using Part = P;
  using Pair = C;
  using Integer = I;
  using Real = R;
  using Stored = P;
  using StoredPair = S;
  static constexpr int parts = 1;
};

template <class I, class R>
using IntegerTraits = ScalarTraits<I, IntegerComplex<I>, I, R, I[2]>;

template <class R, class I>
using RealTraits = ScalarTraits<R, Complex<R>, I, R, std::complex<R>>;

template <class P>
struct PairTraits : NumberTraits<P> {
  using Stored = typename NumberTraits<P>::StoredPair;
  static constexpr int parts = 2;
};

template <class T>
KOKKOS_INLINE_FUNCTION constexpr void require_precision() {
  static_assert(Precision<T>, "fringekit: unsupported precision; use float or double");
}

}  // namespace detail

// clang-format off
template <> struct NumberTraits<std::int8_t> : detail::IntegerTraits<std::int8_t, float> {};
template <> struct NumberTraits<std::int16_t> : detail::IntegerTraits<std::int16_t, float> {};
template <> struct NumberTraits<std::int32_t> : detail::IntegerTraits<std::int32_t, double> {};
template <> struct NumberTraits<float> : detail::RealTraits<float, std::int32_t> {};
template <> struct NumberTraits<double> : detail::RealTraits<double, std::int64_t> {};
template <class P> struct NumberTraits<IntegerComplex<P>> : detail::PairTraits<P> {};
template <class P> struct NumberTraits<Kokkos::complex<P>> : detail::PairTraits<P> {};
template <class P> struct NumberTraits<std::complex<P>> : detail::PairTraits<P> {};
template <class T> struct NumberTraits<const T> : NumberTraits<T> {};
// clang-format on

template <class T>
using RealOf = typename NumberTraits<T>::Real;

template <class T>
using ComplexOf = typename NumberTraits<T>::Pair;

template <class T>
using StoredOf = typename NumberTraits<T>::Stored;

}  // namespace fringekit
