#pragma once

// The envelope and both smearing factors depend on differences of per-station numbers. So the tiled kernels work
// those out once for each station and source, and a baseline then costs two short polynomials and a power of 2.

#include "correlate/pass.hpp"
#include "correlate/sinc_polynomials.hpp"

namespace fringekit::detail {

KOKKOS_FORCEINLINE_FUNCTION double dot(const double (&a)[3], const double (&b)[3]) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// One station's numbers among those of a tile, where each field has a line of its own.
template <class T, int Line>
struct Strided {
  T* first;

  KOKKOS_FORCEINLINE_FUNCTION T& operator[](int field) const { return first[field * Line]; }
};

/// The formulae that one source needs in one tile. Above 0 are the quick ones, and with smearing the number is the
/// degree of the sinc's polynomial. The other two hold for arguments of any size.
using SourceForm = int;
inline constexpr SourceForm general_form = 0, hyperbolic_form = -1;

/// Bounds the differences between the stations of two tiles, and the stations themselves.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Reach tile_reach(const Pass<Real>& pass, int first_p, int first_q, int tile) {
  const Reach p = pass.records.ranks[math::min(first_p + tile, pass.stations) - 1].reach;
  const Reach q = pass.records.ranks[math::min(first_q + tile, pass.stations) - 1].reach;
  return {q.uvw, p.smearing + q.smearing};
}

/// The layout and arithmetic of one station's numbers for one source. They start with its Jones term.
template <class RealType, int Order, bool Gaussian, bool Smeared>
struct StationTerms {
  using Real = RealType;
  static constexpr int order = Order;
  static constexpr bool gaussian = Gaussian;
  static constexpr bool smeared = Smeared;
  static constexpr bool shaped = Gaussian || Smeared;

  static constexpr int envelope = Matrix<Real, Order>::size;      // x and y.
  static constexpr int smearing = envelope + (Gaussian ? 2 : 0);  // t for bandwidth and for time.
  static constexpr int plain_size = smearing + (Smeared ? 2 : 0);
  /// In float, what rounding took off each of those follows this far on, for sources whose numbers are large.
  static constexpr int to_remainder = is_single<Real> ? plain_size - envelope : 0;
  static constexpr int size = plain_size + to_remainder;

  KOKKOS_FORCEINLINE_FUNCTION static SourceForm form_of(const SourceRecord& source, const Reach& reach) {
    // Past this, rounding x to float could move a factor by 1.4e-6, and in double x^2 could outgrow `HalvingTable`.
    constexpr float most_widths = is_single<Real> ? 32 : 1000;
    if (Gaussian && source.hyperbolic()) return hyperbolic_form;
    if (Gaussian && !(source.size * reach.uvw <= most_widths)) return general_form;
    return Smeared ? sinc_degree<Real>(source.distance * reach.smearing, SincDegrees<Real>{}) : 1;
  }

  KOKKOS_FORCEINLINE_FUNCTION static bool needs_remainders(SourceForm form) {
    return to_remainder > 0 && form <= general_form;
  }

  /// Sets all but the Jones term, or else the remainders.
  template <bool Remainders, class Terms>
  KOKKOS_FORCEINLINE_FUNCTION static void set_geometry(Terms&& terms, const StationRecord& station,
                                                       const SourceRecord& source, double fractional_bandwidth) {
    const auto narrow = [&](int field, double value) {
      terms[field + (Remainders ? to_remainder : 0)] = static_cast<Real>(Remainders ? value - static_cast<Real>(value) : value);
    };
    if constexpr (Gaussian) {
      narrow(envelope, source.axes[0] * station.uvw[0] + source.axes[1] * station.uvw[1]);
      narrow(envelope + 1, source.axes[2] * station.uvw[0] + source.axes[3] * station.uvw[1]);
    }
    if constexpr (Smeared) {
      narrow(smearing, fractional_bandwidth * dot(station.uvw, source.offset));
      narrow(smearing + 1, dot(station.sweep, source.offset));
    }
  }

  /// Calls `use(factor)`, where factor(k) is the envelope times both smearing factors for baseline k of a block.
  /// `differences(field)` gives a function from k to that field of the first station less that of the second, and
  /// `halve(x)` gives 2^-x for a quick form.
  template <class Differences, class Halve, class Use>
  KOKKOS_FORCEINLINE_FUNCTION static void with_factor(SourceForm form, const Differences& differences,
                                                      const Halve& halve, const Use& use) {
    const auto quick = [&](auto degree) FRINGEKIT_INLINED {
      use(factor_from(
          differences, [&](Real x, Real y) { return halve(x * x + y * y); },
          [](Real t) { return near_sinc<decltype(degree)::value>(t); }));
    };
    if (shaped && form <= general_form) {
      const auto exact_differences = [&](int field) {
        return [rounded = differences(field), rest = differences(field + to_remainder)](int k) {
          return to_remainder > 0 ? rounded(k) + rest(k) : rounded(k);
        };
      };
      const Real y_sign = form == hyperbolic_form ? -1 : 1;
      use(factor_from(
          exact_differences, [=](Real x, Real y) { return halvings(x * x + y_sign * y * y); },
          [](Real t) { return far_sinc(t); }));
    } else if constexpr (Smeared) {
      with_degree(form, SincDegrees<Real>{}, quick);
    } else {
      quick(std::integral_constant<int, 1>{});
    }
  }

 private:
  template <class Differences, class Envelope, class Sinc>
  KOKKOS_FORCEINLINE_FUNCTION static auto factor_from(const Differences& differences, const Envelope& envelope_at,
                                                      const Sinc& sinc) {
    // A field that these terms lack is never read.
    constexpr int axes = Gaussian ? envelope : 0, arguments = Smeared ? smearing : 0;
    return [envelope_at, sinc, x = differences(axes), y = differences(axes + 1), bandwidth = differences(arguments),
            time = differences(arguments + 1)](int k) {
      return (Gaussian ? envelope_at(x(k), y(k)) : 1) * (Smeared ? sinc(bandwidth(k)) * sinc(time(k)) : 1);
    };
  }

  template <int First, int... Rest, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void with_degree(int degree, std::integer_sequence<int, First, Rest...> /*choices*/,
                                                      const Body& body) {
    if constexpr (sizeof...(Rest) > 0) {
      if (degree != First) return with_degree(degree, std::integer_sequence<int, Rest...>{}, body);
    }
    body(std::integral_constant<int, First>{});
  }
};

/// Calls `launch(StationTerms<...>{})` with the terms that a pass with Gaussians or smearing needs.
template <int Order, class Real, class Launch>
PartCounts with_shaped_terms(const Pass<Real>& pass, const Launch& launch) {
  if (!pass.smeared) return launch(StationTerms<Real, Order, true, false>{});
  if (!pass.gaussian) return launch(StationTerms<Real, Order, false, true>{});
  return launch(StationTerms<Real, Order, true, true>{});
}

}  // namespace fringekit::detail
