#pragma once

// Polynomials in t^2 for sinc(pi t), worked out by the compiler. Each reaches as far as it stays within the tolerance,
// and a source takes the shortest one that covers its arguments.

#include <utility>

#include "core/series.hpp"

namespace fringekit::detail {

template <class Real>
inline constexpr double sinc_tolerance = is_single<Real> ? 2e-7 : 6e-14;

/// Beyond the last it is about as quick to take whole turns off t first.
template <class Real>
using SincDegrees = std::conditional_t<is_single<Real>, std::integer_sequence<int, 1, 2, 3, 4, 5, 6, 8>,
                                       std::integer_sequence<int, 3, 4, 5, 6, 7, 8, 10, 13>>;

template <int Degree>
struct SincFit {
  double reach = 0;   ///< The largest |t|.
  double centre = 0;  ///< The polynomial is in t^2 less this, which keeps its terms small.
  double coefficients[Degree + 1] = {};

  template <class Real>
  static constexpr SincFit for_precision() {
    SincFit fit;
    for (double step = 4; step > 1e-6; step /= 2) {
      if (error_bound(fit.reach + step) <= sinc_tolerance<Real>) fit.reach += step;
    }
    fit.centre = static_cast<Real>(fit.reach * fit.reach / 2);
    long double nodes[Degree + 1] = {}, terms[Degree + 1] = {};
    for (int k = 0; k <= Degree; ++k) {
      const long double angle = (k + 0.5L) / (Degree + 1);
      nodes[k] = fit.centre * taylor(angle * angle, 0);
      terms[k] = taylor(fit.centre + nodes[k], 1);
    }
    // Newton's divided differences, which are then multiplied out.
    for (int span = 1; span <= Degree; ++span) {
      for (int k = Degree; k >= span; --k) terms[k] = (terms[k] - terms[k - 1]) / (nodes[k] - nodes[k - span]);
    }
    for (int node = Degree - 1; node >= 0; --node) {
      for (int k = node; k < Degree; ++k) terms[k] -= nodes[node] * terms[k + 1];
    }
    for (int k = 0; k <= Degree; ++k) fit.coefficients[k] = static_cast<double>(terms[k]);
    return fit;
  }

 private:
  /// Interpolating at n + 1 Chebyshev nodes in t^2 is off by at most 2 (pi t / 2)^(2n + 2) / (2n + 3)!.
  static constexpr double error_bound(double t) {
    double bound = 2;
    for (int k = 2; k <= 2 * Degree + 3; ++k) bound *= pi * t / 2 / k;
    return bound;
  }

  /// cos(pi t) if `odd` is 0, and sinc(pi t) if it is 1.
  static constexpr long double taylor(long double t_squared, int odd) {
    constexpr long double pi_squared = 9.869604401089358618834490999876151135L;
    long double sum = 1;
    for (int k = 80 + odd; k >= 2; k -= 2) sum = 1 - sum * pi_squared * t_squared / (k * (k - 1));
    return sum;
  }
};

template <class Real, int Degree>
inline constexpr SincFit<Degree> sinc_fit = SincFit<Degree>::template for_precision<Real>();

template <class Real, int Degree>
inline constexpr double sinc_reach = sinc_fit<Real, Degree>.reach;

template <class Real, int Degree, int Power>
inline constexpr Real sinc_coefficient = static_cast<Real>(sinc_fit<Real, Degree>.coefficients[Power]);

template <class Real, int Degree>
inline constexpr Real sinc_centre = static_cast<Real>(sinc_fit<Real, Degree>.centre);

/// sinc(pi t) for |t| up to `sinc_reach`.
template <int Degree, class Real>
KOKKOS_FORCEINLINE_FUNCTION Real near_sinc(Real t) {
  return horner<Degree>(t * t - sinc_centre<Real, Degree>,
                        [](auto power) { return sinc_coefficient<Real, Degree, decltype(power)::value>; });
}

/// sinc(pi t) for any t, as sinc(pi r) r / t, where r is t less whole turns.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real far_sinc(Real t) {
  constexpr int degree = is_single<Real> ? 5 : 8;
  static_assert(sinc_reach<Real, degree> >= 1);
  const Real above_zero = math::abs(t) + static_cast<Real>(1e-18);
  const Real rest = above_zero - ((above_zero + 2 * rounder<Real>)-2 * rounder<Real>);
  return near_sinc<degree>(rest) * (rest * reciprocal(above_zero));
}

/// The least of the degrees that reaches `half_turns`, or 0 if none does.
template <class Real, int... Degrees>
KOKKOS_FORCEINLINE_FUNCTION int sinc_degree(float half_turns, std::integer_sequence<int, Degrees...> /*choices*/) {
  int degree = 0;
  ((degree = degree == 0 && half_turns <= static_cast<float>(sinc_reach<Real, Degrees>) ? Degrees : degree), ...);
  return degree;
}

}  // namespace fringekit::detail
