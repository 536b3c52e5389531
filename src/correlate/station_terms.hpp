#pragma once

// The envelope and both smearing factors depend on differences of per-station numbers. So the tiled kernels work
// those out once for each station and source, with their sines and cosines, and a baseline then costs a few
// multiplications and one reciprocal, however many turns the smearing makes.

#include "core/series.hpp"
#include "correlate/pass.hpp"

namespace fringekit::detail {

/// Rounding a per-station argument this large moves a factor by up to 3e-6 in float. Past it the source is marked
/// careful, and what rounding took off is carried along.
template <class Real>
inline constexpr double largest_plain_argument = is_single<Real> ? 32 : 1e300;

KOKKOS_FORCEINLINE_FUNCTION double dot(const double (&a)[3], const double (&b)[3]) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// The layout and arithmetic of one station's numbers for one source. They start with its Jones term.
template <class RealType, int Order, bool Gaussian, bool Smeared>
struct StationTerms {
  using Real = RealType;
  static constexpr int order = Order;
  static constexpr bool gaussian = Gaussian;
  static constexpr bool smeared = Smeared;
  static constexpr bool has_remainders = is_single<Real> && (Gaussian || Smeared);
  static constexpr bool has_careful_form = has_remainders || Gaussian;

  static constexpr int envelope = Matrix<Real, Order>::size;      // x, y
  static constexpr int smearing = envelope + (Gaussian ? 2 : 0);  // t, sin(pi t) / pi, cos(pi t); for each kind
  static constexpr int plain_size = smearing + (Smeared ? 6 : 0);
  static constexpr int remainders = (plain_size + 3) / 4 * 4;  // Of x, y and both t.
  static constexpr int size = has_remainders ? remainders + 4 : plain_size;

  /// Sets all but the Jones term.
  template <bool Careful, class Terms>
  KOKKOS_FORCEINLINE_FUNCTION static void set_geometry(Terms&& terms, const StationRecord& station,
                                                       const SourceRecord& source, double fractional_bandwidth) {
    const auto narrow = [&](int field, int remainder, double value) {
      terms[field] = static_cast<Real>(value);
      if constexpr (Careful && has_remainders) terms[remainders + remainder] = static_cast<Real>(value - terms[field]);
    };
    const auto set_smearing = [&](int kind, double t) {
      const int field = smearing + 3 * kind;
      narrow(field, 2 + kind, t);
      // The sine must be that of the number the differences are taken from: t as rounded, or in full if careful.
      const double whole_turns = (t / 2 + rounder<double>)-rounder<double>;
      const auto angle = scaled_sincospi(static_cast<Real>(Careful && has_remainders ? t - 2 * whole_turns : t));
      terms[field + 1] = angle.sin;
      terms[field + 2] = angle.cos;
    };
    if constexpr (Gaussian) {
      narrow(envelope, 0, source.axes[0] * station.uvw[0] + source.axes[1] * station.uvw[1]);
      narrow(envelope + 1, 1, source.axes[2] * station.uvw[0] + source.axes[3] * station.uvw[1]);
    }
    if constexpr (Smeared) {
      set_smearing(0, fractional_bandwidth * dot(station.uvw, source.offset));
      set_smearing(1, dot(station.sweep, source.offset));
    }
  }

  /// The product of the envelope and the smearing factors. `halve(x)` gives 2^-x.
  template <bool Careful, class P, class Q, class Halve>
  KOKKOS_FORCEINLINE_FUNCTION static Real factor(const P& p, const Q& q, [[maybe_unused]] Real y_sign,
                                                 [[maybe_unused]] const Halve& halve) {
    Real product = 1;
    if constexpr (Smeared) {
      const Ratio bandwidth = sinc<Careful>(p, q, 0);
      const Ratio time = sinc<Careful>(p, q, 1);
      product = bandwidth.above * time.above * reciprocal(bandwidth.below * time.below);
    }
    if constexpr (Gaussian) {
      const Real x = difference<Careful>(p, q, envelope, 0);
      const Real y = difference<Careful>(p, q, envelope + 1, 1);
      product *= halve(x * x + (Careful ? y_sign * y : y) * y);
    }
    return product;
  }

 private:
  struct Ratio {
    Real above;
    Real below;
  };

  template <bool Careful, class P, class Q>
  KOKKOS_FORCEINLINE_FUNCTION static Real difference(const P& p, const Q& q, int field, int remainder) {
    if constexpr (Careful && has_remainders) {
      return (p[field] - q[field]) + (p[remainders + remainder] - q[remainders + remainder]);
    } else {
      return p[field] - q[field];
    }
  }

  /// Near zero the sine's rounding error would be divided by a small number, so a series takes over where the two
  /// errors meet: at 1e-6 in float and 2e-14 in double.
  template <bool Careful, class P, class Q>
  KOKKOS_FORCEINLINE_FUNCTION static Ratio sinc(const P& p, const Q& q, int kind) {
    const int field = smearing + 3 * kind;
    const Real t = difference<Careful>(p, q, field, 2 + kind);
    const Real sine = p[field + 1] * q[field + 2] - p[field + 2] * q[field + 1];
    const Real series = power_series < SincSeries, is_single<Real> ? 2 : 3 > (t * t);
    const bool small = magnitude_below(t, static_cast<Real>(is_single<Real> ? 0x1p-5 : 0x1.cp-8));
    return {small ? series : sine, small ? 1 : t};
  }
};

/// Calls `launch(StationTerms<...>{})` with the terms that `pass` needs.
template <int Order, class Real, class Launch>
PartCounts with_station_terms(const Pass<Real>& pass, const Launch& launch) {
  if (pass.gaussian && pass.smeared) return launch(StationTerms<Real, Order, true, true>{});
  if (pass.gaussian) return launch(StationTerms<Real, Order, true, false>{});
  if (pass.smeared) return launch(StationTerms<Real, Order, false, true>{});
  return launch(StationTerms<Real, Order, false, false>{});
}

}  // namespace fringekit::detail
