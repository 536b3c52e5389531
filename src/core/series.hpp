#pragma once

// Elementary functions without branches or calls, so that loops over them vectorise and unroll.

#include <cstdint>

#include "core/intrinsics.hpp"
#include "fringekit/core/math.hpp"

namespace fringekit::detail {

template <class Real>
inline constexpr bool is_single = std::is_same_v<Real, float>;

template <class Real>
using BitsOf = std::make_unsigned_t<typename NumberTraits<Real>::Integer>;

template <class Real>
inline constexpr int fraction_bits = is_single<Real> ? 23 : 52;

/// Adding this rounds a smaller number to an integer, which lands in the sum's lowest bits.
template <class Real>
inline constexpr Real rounder = static_cast<Real>(3 * (std::uint64_t{1} << (fraction_bits<Real> - 1)));

/// Sums `Terms` terms of a power series in x, whose first coefficient is 1 and whose next is `Ratio::after(k)` times
/// the k-th.
template <class Ratio, int Terms, int K = 0, class Real>
KOKKOS_FORCEINLINE_FUNCTION Real power_series(Real x) {
  constexpr double coefficient = [] {
    double product = 1;
    for (int k = 0; k < K; ++k) product *= Ratio::after(k);
    return product;
  }();
  if constexpr (K + 1 == Terms) {
    return static_cast<Real>(coefficient);
  } else {
    return power_series<Ratio, Terms, K + 1>(x) * x + static_cast<Real>(coefficient);
  }
}

/// sin(pi t) / (pi t), in powers of t^2.
struct SincSeries {
  KOKKOS_FUNCTION static constexpr double after(int k) { return -pi * pi / ((2 * k + 2) * (2 * k + 3)); }
};

/// cos(pi t), in powers of t^2.
struct CosineSeries {
  KOKKOS_FUNCTION static constexpr double after(int k) { return -pi * pi / ((2 * k + 1) * (2 * k + 2)); }
};

/// 2^-x.
struct HalvingSeries {
  KOKKOS_FUNCTION static constexpr double after(int k) { return -0.6931471805599453 / (k + 1); }
};

/// sin(pi t) / pi and cos(pi t), to an absolute error of 2 epsilon, for |t| below 2^22 in float and 2^51 in double.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION math::SinCos<Real> scaled_sincospi(Real t) {
  using Bits = BitsOf<Real>;
  constexpr int terms = is_single<Real> ? 7 : 11;
  const Real shifted = t + rounder<Real>;
  const Real rest = t - (shifted - rounder<Real>);
  const Bits odd = bits_as<Bits>(shifted) << (8 * sizeof(Real) - 1);
  return {bits_as<Real>(bits_as<Bits>(rest * power_series<SincSeries, terms>(rest * rest)) ^ odd),
          bits_as<Real>(bits_as<Bits>(power_series<CosineSeries, terms>(rest * rest)) ^ odd)};
}

/// 2^-x for x >= -100, to 2e-7 in float and 1e-14 in double. Results that could make subnormal products become 0.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real halvings(Real x) {
  using Bits = BitsOf<Real>;
  const Real shifted = x + rounder<Real>;
  const Real whole = bits_as<Real>(bits_as<Bits>(Real{1}) - (bits_as<Bits>(shifted) << fraction_bits<Real>));
  const Real rest = power_series < HalvingSeries, is_single<Real> ? 7 : 12 > (x - (shifted - rounder<Real>));
  return x > (is_single<Real> ? 80 : 800) ? 0 : whole * rest;
}

/// Halves the work of `halvings` in double, where a look-up is cheap.
struct HalvingTable {
  static constexpr int bits = 5;
  static constexpr int size = 1 << bits;
  double entries[size];

  KOKKOS_FORCEINLINE_FUNCTION void fill(int k) { entries[k] = halvings(static_cast<double>(k) / size); }

  KOKKOS_FORCEINLINE_FUNCTION double operator()(double x) const {
    constexpr double fine_rounder = rounder<double> / size;
    const double shifted = x + fine_rounder;
    const auto steps = static_cast<std::uint32_t>(bits_as<std::uint64_t>(shifted));
    const std::uint64_t exponent = std::uint64_t{(steps >> bits) << 20} << 32;
    const auto whole = bits_as<double>(bits_as<std::uint64_t>(entries[steps % size]) - exponent);
    return (magnitude_below(x, 800.0) ? whole : 0) * power_series<HalvingSeries, 6>(x - (shifted - fine_rounder));
  }
};

}  // namespace fringekit::detail
