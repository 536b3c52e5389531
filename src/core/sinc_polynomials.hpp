#pragma once

// Polynomials in t^2 for sinc(pi t), worked out by the compiler. Each reaches as far as it stays within the tolerance,
// and a source takes the shortest one that covers its arguments.

#include <array>

#include "core/series.hpp"

namespace fringekit::detail {

template <class Real>
inline constexpr double sinc_tolerance = is_single<Real> ? 2e-7 : 6e-14;

/// Beyond the last it is about as quick to take whole turns off t first.
template <class Real>
inline constexpr int sinc_choices = is_single<Real> ? 7 : 8;

template <class Real, int Choice>
inline constexpr int sinc_degree = (is_single<Real> ? std::array{1, 2, 3, 4, 5, 6, 8, 0}
                                                    : std::array{3, 4, 5, 6, 7, 8, 10, 13})[Choice];

/// With x = (scale t)^2 - centre, the polynomial is (-x)^Degree plus powers of x up to Degree - 2. That is one
/// multiplication less than the usual form, since the scale goes into each station's numbers.
template <int Degree>
struct SincFit {
  double reach = 0;  ///< The largest |t|.
  float scale = 0;
  double centre = 0;
  double coefficients[Degree + 1] = {};

  template <class Real>
  static constexpr SincFit for_precision() {
    SincFit fit;
    for (double step = 4; step > 1e-6; step /= 2) {
      if (error_bound(fit.reach + step) <= sinc_tolerance<Real>) fit.reach += step;
    }
    long double nodes[Degree + 1] = {}, terms[Degree + 1] = {};
    for (int k = 0; k <= Degree; ++k) {
      const long double angle = (k + 0.5L) / (Degree + 1);
      nodes[k] = fit.reach * fit.reach / 2 * (1 + taylor(angle * angle, 0));
      terms[k] = taylor(nodes[k], 1);
    }
    // Newton's divided differences. Rounding the scale and the centre then moves only the last two, whose products
    // vanish at most of the nodes.
    for (int span = 1; span <= Degree; ++span) {
      for (int k = Degree; k >= span; --k) terms[k] = (terms[k] - terms[k - 1]) / (nodes[k] - nodes[k - span]);
    }
    constexpr int sign = Degree % 2 == 0 ? 1 : -1;
    fit.scale = static_cast<float>(root(sign * terms[Degree], 2 * Degree));
    const long double stretch = static_cast<long double>(fit.scale) * fit.scale;
    long double node_sum = 0;
    for (int k = 0; k <= Degree; ++k) {
      nodes[k] *= stretch;
      node_sum += k < Degree ? nodes[k] : 0;
      for (int later = k + 1; later <= Degree; ++later) terms[later] /= stretch;
    }
    fit.centre = static_cast<Real>((node_sum - sign * terms[Degree - 1]) / Degree);
    terms[Degree] = sign;
    terms[Degree - 1] = sign * (node_sum - Degree * static_cast<long double>(fit.centre));
    for (int node = Degree - 1; node >= 0; --node) {
      for (int k = node; k < Degree; ++k) terms[k] -= (nodes[node] - fit.centre) * terms[k + 1];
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

  /// Of a number below 2, by bisection.
  static constexpr long double root(long double value, int order) {
    long double below = 0;
    for (long double step = 1; step > 1e-12L; step /= 2) {
      long double power = 1;
      for (int k = 0; k < order; ++k) power *= below + step;
      if (power <= value) below += step;
    }
    return below;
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

template <class Real, int Degree>
inline constexpr float sinc_scale = sinc_fit<Real, Degree>.scale;

/// sinc(pi t) for |t| up to `sinc_reach`, given t times `sinc_scale`.
template <int Degree, class Real>
KOKKOS_FORCEINLINE_FUNCTION Real near_sinc(Real scaled) {
  const Real x = multiply_add(scaled, scaled, -sinc_centre<Real, Degree>);
  if constexpr (Degree == 1) {
    return -x;
  } else {
    const Real top = multiply_add(Degree % 2 == 0 ? x : -x, x, sinc_coefficient<Real, Degree, Degree - 2>);
    return horner<Degree - 2>(x, [&](auto power) {
      return decltype(power)::value == Degree - 2 ? top : sinc_coefficient<Real, Degree, decltype(power)::value>;
    });
  }
}

/// sinc(pi t) for any t, as sinc(pi r) r / t, where r is t less whole turns.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real far_sinc(Real t) {
  constexpr int degree = is_single<Real> ? 5 : 8;
  static_assert(sinc_reach<Real, degree> >= 1);
  const Real above_zero = math::abs(t) + static_cast<Real>(1e-18);
  const Real rest = above_zero - ((above_zero + 2 * rounder<Real>)-2 * rounder<Real>);
  return near_sinc<degree>(rest * sinc_scale<Real, degree>) * (rest * reciprocal(above_zero));
}

/// The scale of the least degree that reaches `half_turns`, or 0 if none does.
template <class Real, int Choice = 0>
KOKKOS_FORCEINLINE_FUNCTION float least_sinc_scale(float half_turns) {
  constexpr int degree = sinc_degree<Real, Choice>;
  float longer = 0;
  if constexpr (Choice + 1 < sinc_choices<Real>) longer = least_sinc_scale<Real, Choice + 1>(half_turns);
  return half_turns <= static_cast<float>(sinc_reach<Real, degree>) ? sinc_scale<Real, degree> : longer;
}

}  // namespace fringekit::detail
