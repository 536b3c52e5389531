#pragma once

// The one-dimensional kernels of the Gridder. With taps c_k(t) at whole cells p_k from the kernel's middle, and a
// sample t / 2 cells from there,
//   sum_k c_k(t) exp(2 pi i p_k x) = gain(x) exp(pi i t x)   to within an error, for |x| <= band cycles per cell.
// The gain is chosen, and the taps are its least-squares fit, as polynomials in t.

#include <vector>

#include "core/series.hpp"

namespace fringekit::detail {

template <class Real>
inline constexpr int max_taps = is_single<Real> ? 8 : 16;

template <class Real>
inline constexpr int tap_terms = is_single<Real> ? 8 : 14;

/// Close to the transform of a Kaiser-Bessel window, and 1 at x = 0.
struct KernelGain {
  double steepness = 0;
  double inverse_width = 0;

  KOKKOS_INLINE_FUNCTION double operator()(double x) const {
    const double square = x * inverse_width * x * inverse_width, root = math::sqrt(1 - square);
    return Kokkos::exp(-steepness * square / (1 + root)) / math::sqrt(root);
  }

  /// 1 over that, to 2e-14, in a form that vectorises.
  KOKKOS_FORCEINLINE_FUNCTION double inverse(double x) const {
    const double square = x * inverse_width * x * inverse_width, root = quick_sqrt(1 - square);
    return halvings(-log2_e * steepness * square * reciprocal(1 + root)) * quick_sqrt(root);
  }
};

template <class Real>
struct alignas(16) TapPolynomial {
  Real at[tap_terms<Real>];

  KOKKOS_FORCEINLINE_FUNCTION Real operator()(Real t) const {
    return horner<tap_terms<Real> - 1>(t, [&](auto power) { return at[decltype(power)::value]; });
  }
};

/// The same coefficients in a GPU's order and a CPU's. Taps past the last are 0, and c_k(-t) is c_(taps - 1 - k)(t).
template <class Real>
struct alignas(64) TapTable {
  TapPolynomial<Real> by_tap[max_taps<Real>];
  Real by_power[tap_terms<Real>][max_taps<Real>];
};

template <class Real>
struct GriddingKernel {
  int taps = 0;
  double band = 0;
  KernelGain gain;
  TapTable<Real> table{};
};

/// For more and more taps, the kernel with the widest band such that three of them together meet `tolerance` in every
/// term of a sum, rounding included. The result lasts until this thread's next call.
template <class Real>
const std::vector<GriddingKernel<Real>>& gridding_kernels(double tolerance);

}  // namespace fringekit::detail
