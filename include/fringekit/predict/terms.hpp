#pragma once

// The factors of the measurement equation, for host code and for a caller's own kernels.

#include <cstdint>

#include "fringekit/core/matrix.hpp"

namespace fringekit {
namespace detail {

/// (l, m, n - 1), without the cancellation of subtracting 1 near the phase centre.
KOKKOS_FORCEINLINE_FUNCTION Triple offset_from_centre(const Triple& lmn) {
  return {{lmn[0], lmn[1], lmn[2] > 0 ? -(lmn[0] * lmn[0] + lmn[1] * lmn[1]) / (1 + lmn[2]) : lmn[2] - 1}};
}

/// u l + v m + w (n - 1), given the result of `offset_from_centre`.
KOKKOS_FORCEINLINE_FUNCTION double path_difference_m(const Triple& uvw_m, const Triple& offset) {
  return uvw_m[0] * offset[0] + uvw_m[1] * offset[1] + uvw_m[2] * offset[2];
}

/// a u^2 + 2 b u v + c v^2.
KOKKOS_FORCEINLINE_FUNCTION double envelope_exponent(const Triple& abc, double u, double v) {
  return abc[0] * (u * u) + abc[1] * (2 * u * v) + abc[2] * (v * v);
}

}  // namespace detail

/// exp(+2 pi i (u l + v m + w (n - 1)) frequency / c). Negate uvw for the other sign.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Complex<Real> phase_term(const Triple& uvw_m, const Triple& lmn, double frequency_hz) {
  const double path_m = detail::path_difference_m(uvw_m, detail::offset_from_centre(lmn));
  return math::phasor<Real>(path_m * (frequency_hz / light_speed_m_per_s));
}

/// The (a, b, c) of a Gaussian with these full widths at half maximum, whose major axis lies at `position_angle_rad`
/// from the m axis towards the l axis. A major axis of 0 is a point, whatever the minor one.
KOKKOS_INLINE_FUNCTION Triple envelope_coefficients(double major_rad, double minor_rad, double position_angle_rad) {
  if (major_rad == 0) return {{0, 0, 0}};
  constexpr double ln_2 = 0.693147180559945309417;
  const double major = pi * pi / (4 * ln_2) * major_rad * major_rad;
  const double minor = pi * pi / (4 * ln_2) * minor_rad * minor_rad;
  const auto [sine, cosine] = math::sincos(position_angle_rad);
  return {{major * sine * sine + minor * cosine * cosine, (major - minor) * sine * cosine,
           major * cosine * cosine + minor * sine * sine}};
}

/// The share of a Gaussian's flux that a baseline sees.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real shape_term(const Triple& uvw_m, const Triple& abc, double frequency_hz) {
  detail::require_precision<Real>();
  const double per_m = frequency_hz / light_speed_m_per_s;
  return Kokkos::exp(static_cast<Real>(-detail::envelope_exponent(abc, uvw_m[0] * per_m, uvw_m[1] * per_m)));
}

/// How a flux S0 goes with x = frequency / reference frequency, given terms c_1, c_2, ...
enum class SpectralModel : std::uint8_t {
  power_law,  ///< S0 x^(c_1 + c_2 + ...)
  log,        ///< S0 exp(sum c_k (ln x)^k)
  log10,      ///< S0 10^(sum c_k (log10 x)^k): WSClean's logarithmic spectrum
  polynomial  ///< S0 + sum c_k (x - 1)^k: WSClean's ordinary spectrum
};

/// The flux at `x`, from the `count` terms terms[0], terms[stride], ...
/// It is all in double, because a fitted polynomial's terms can be far larger than their sum.
KOKKOS_INLINE_FUNCTION double spectral_flux(SpectralModel model, double flux, double x, const double* terms,
                                            Index count, Index stride = 1) {
  if (count == 0) return flux;
  constexpr double ln_10 = 2.302585092994045684018;
  double variable = 1;
  if (model == SpectralModel::log) variable = Kokkos::log(x);
  if (model == SpectralModel::log10) variable = Kokkos::log10(x);
  if (model == SpectralModel::polynomial) variable = x - 1;
  double sum = 0;
  for (Index k = count - 1; k >= 0; --k) sum = (sum + terms[k * stride]) * variable;

  if (model == SpectralModel::polynomial) return flux + sum;
  if (flux == 0) return 0;
  if (model == SpectralModel::power_law) sum *= Kokkos::log(x);
  if (model == SpectralModel::log10) sum *= ln_10;
  return flux * Kokkos::exp(sum);
}

enum class Feed { linear, circular };

/// The coherency matrix of Stokes I, Q, U and V, with no factor of 1/2. It is linear in them, so they may be
/// complex sums over sources as well as real fluxes.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> brightness(Feed feed, const Complex<Real>& i, const Complex<Real>& q,
                                                     const Complex<Real>& u, const Complex<Real>& v) {
  const bool linear = feed == Feed::linear;
  const Complex<Real> split = linear ? q : v;
  const Complex<Real> even = linear ? u : q;
  const Complex<Real> odd = Complex<Real>(0, 1) * (linear ? v : u);
  return {i + split, even + odd, even - odd, i - split};
}

/// The response of feeds whose x axis stands at `angle_rad` from the m axis towards the l axis.
template <class Real>
KOKKOS_INLINE_FUNCTION Matrix2<Real> feed_rotation(Feed feed, double angle_rad) {
  const Complex<Real> turn = math::phasor<Real>(angle_rad / (2 * pi));
  if (feed == Feed::circular) return {Kokkos::conj(turn), {}, {}, turn};
  return {{turn.real(), 0}, {turn.imag(), 0}, {-turn.imag(), 0}, {turn.real(), 0}};
}

}  // namespace fringekit
