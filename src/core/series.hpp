#pragma once

// Elementary functions without branches or calls, so that loops over them vectorise and unroll.

#include <cstdint>

#include "core/intrinsics.hpp"
#include "fringekit/core/math.hpp"

namespace fringekit::detail {

inline constexpr double log2_e = 1.4426950408889634;

template <class Real>
inline constexpr bool is_single = std::is_same_v<Real, float>;

template <class Real>
using BitsOf = std::make_unsigned_t<typename NumberTraits<Real>::Integer>;

template <class Real>
inline constexpr int fraction_bits = is_single<Real> ? 23 : 52;

/// Adding this rounds a smaller number to an integer, which lands in the sum's lowest bits.
template <class Real>
inline constexpr Real rounder = static_cast<Real>(3 * (std::uint64_t{1} << (fraction_bits<Real> - 1)));

/// The polynomial whose k-th coefficient is `coefficient(std::integral_constant<int, k>{})`.
template <int Degree, int K = 0, class Real, class Coefficient>
KOKKOS_FORCEINLINE_FUNCTION Real horner(Real x, const Coefficient& coefficient) {
  if constexpr (K == Degree) {
    return coefficient(std::integral_constant<int, K>{});
  } else {
    return multiply_add<Real>(horner<Degree, K + 1>(x, coefficient), x, coefficient(std::integral_constant<int, K>{}));
  }
}

template <class Ratio, int K>
inline constexpr double series_coefficient = series_coefficient<Ratio, K - 1>* Ratio::after(K - 1);

template <class Ratio>
inline constexpr double series_coefficient<Ratio, 0> = 1;

/// Sums `Terms` terms of a power series in x, whose first coefficient is 1 and whose next is `Ratio::after(k)` times
/// the k-th.
template <class Ratio, int Terms, class Real>
KOKKOS_FORCEINLINE_FUNCTION Real power_series(Real x) {
  return horner<Terms - 1>(x, [](auto k) { return static_cast<Real>(series_coefficient<Ratio, decltype(k)::value>); });
}

/// 2^-x.
struct HalvingSeries {
  KOKKOS_FUNCTION static constexpr double after(int k) { return -0.6931471805599453 / (k + 1); }
};

/// 2^-x for x >= -100, to 2e-7 in float and 1e-14 in double. Results that could make subnormal products become 0.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real halvings(Real x) {
  using Bits = BitsOf<Real>;
  const Real shifted = x + rounder<Real>;
  const Real whole = bits_as<Real>(bits_as<Bits>(Real{1}) - (bits_as<Bits>(shifted) << fraction_bits<Real>));
  const Real rest = power_series < HalvingSeries, is_single<Real> ? 7 : 12 > (x - (shifted - rounder<Real>));
  return x > (is_single<Real> ? 80 : 800) ? 0 : whole * rest;
}

/// sin(pi x) / (pi x) and cos(pi x), as series in x^2.
template <int FirstFactor>
struct HalfTurnSeries {
  KOKKOS_FUNCTION static constexpr double after(int k) {
    return -pi * pi / ((2 * k + FirstFactor) * (2 * k + FirstFactor + 1));
  }
};

/// exp(2 pi i turns) to a few ulps, for |turns| < 2^51: the square of half the angle's phasor.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION math::SinCos<Real> series_phasor(double turns) {
  constexpr int terms = is_single<Real> ? 7 : 11;
  const auto rest = static_cast<Real>(turns - ((turns + rounder<double>)-rounder<double>));
  const Real sine = static_cast<Real>(pi) * rest * power_series<HalfTurnSeries<2>, terms>(rest * rest);
  const Real cosine = power_series<HalfTurnSeries<1>, terms>(rest * rest);
  return {2 * sine * cosine, (cosine - sine) * (cosine + sine)};
}

/// Halves the work of `halvings` in double where a look-up is cheap, to 2e-14 for 0 <= x < 2^22. Results stop at
/// 2^-800. Lanes that read different `Copies` of it do not wait for each other.
template <int Copies = 1>
struct HalvingTable {
  static constexpr int bits = 9;
  static constexpr int size = 1 << bits;
  static constexpr int to_exponent = 20 - bits;
  using Words = Packed<std::uint32_t, 2>;

  // What is left of x, r, is within `half_step` of 0, where 2^-r is `lead` ((y^2 + `linear`) y + `constant`) for
  // y = r - `centre`. That takes two steps, not a cubic's three, since `lead` goes into the table. The centre is a
  // multiple of the step and so not quite 1 / ln 2, which the Chebyshev economies of r^3 and r^4 make up for.
  static constexpr double half_step = 0.5 / size, centre = 739.0 / size;
  template <int K>
  static constexpr double taylor = series_coefficient<HalvingSeries, K>;
  static constexpr double lead = -(taylor<2> + taylor<4> * half_step * half_step) / (3 * centre);
  static constexpr double linear =
      (taylor<1> + 0.75 * (taylor<3> - lead) * half_step * half_step) / lead - 3 * centre * centre;
  static constexpr double constant = 1 / lead + (centre * centre + linear) * centre;

  /// Entry k has k added below its exponent, where the look-up takes it off again with the whole part of x.
  double entries[size][Copies];

  KOKKOS_FORCEINLINE_FUNCTION void fill(int k) {
    auto words = bits_as<Words>(lead * halvings(static_cast<double>(k) / size));
    words.at[1] += k << to_exponent;
    for (int copy = 0; copy < Copies; ++copy) entries[k][(k + copy) % Copies] = bits_as<double>(words);
  }

  KOKKOS_FORCEINLINE_FUNCTION double operator()(double x, unsigned lane = 0) const {
    constexpr double fine_rounder = rounder<double> / size;
    const double shifted = x + fine_rounder;
    const auto steps = math::min(static_cast<std::uint32_t>(bits_as<std::uint64_t>(shifted)), 800U * size);
    auto words = bits_as<Words>(entries[steps % size][lane % Copies]);
    words.at[1] -= steps << to_exponent;
    const double y = x - (shifted - (fine_rounder - centre));
    return bits_as<double>(words) * ((y * y + linear) * y + constant);
  }
};

}  // namespace fringekit::detail
