#pragma once

// The envelope and both smearing factors depend on differences of per-station numbers. So the tiled kernels work
// those out once for each station and source, and a baseline then costs two short polynomials and a power of 2.

#include "core/sinc_polynomials.hpp"
#include "correlate/geometry.hpp"

namespace fringekit::detail {

/// The formulae that one source needs in one tile. Above 0 are the quick ones, and with smearing the number is the
/// `sinc_scale` of a polynomial, which also names it. The other two hold for arguments of any size.
using SourceForm = float;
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
  static constexpr int smearing = envelope + (Gaussian ? 2 : 0);  // Scaled t for bandwidth and for time.
  static constexpr int plain_size = smearing + (Smeared ? 2 : 0);
  /// In float, what rounding took off each of those follows this far on, for sources whose numbers are large.
  static constexpr int to_remainder = is_single<Real> ? plain_size - envelope : 0;
  static constexpr int size = plain_size + to_remainder;

  KOKKOS_FORCEINLINE_FUNCTION static SourceForm form_of(const SourceRecord& source, const Reach& reach) {
    return form_of(source, reach.uvw, source.distance * reach.smearing);
  }

  /// From bounds on the stations' uvw and on the arguments of both sincs.
  KOKKOS_FORCEINLINE_FUNCTION static SourceForm form_of(const SourceRecord& source, float uvw, float half_turns) {
    // Past this, rounding x to float could move a factor by 1.4e-6, and in double x^2 could outgrow `HalvingTable`.
    constexpr float most_widths = is_single<Real> ? 32 : 500;
    if (Gaussian && source.hyperbolic()) return hyperbolic_form;
    if (Gaussian && !(source.size * uvw <= most_widths)) return general_form;
    return Smeared ? least_sinc_scale<Real>(half_turns) : 1;
  }

  KOKKOS_FORCEINLINE_FUNCTION static bool needs_remainders(SourceForm form) {
    return to_remainder > 0 && form <= general_form;
  }

  /// Sets all but the Jones term, or else the remainders.
  template <bool Remainders, class Terms>
  KOKKOS_FORCEINLINE_FUNCTION static void set_geometry(Terms&& terms, const StationRecord& station,
                                                       const SourceRecord& source, SourceForm form,
                                                       double fractional_bandwidth) {
    const auto narrow = [&](int field, double value) {
      terms[field + (Remainders ? to_remainder : 0)] =
          static_cast<Real>(Remainders ? value - static_cast<Real>(value) : value);
    };
    if constexpr (Gaussian) {
      narrow(envelope, source.axes[0] * station.uvw[0] + source.axes[1] * station.uvw[1]);
      narrow(envelope + 1, source.axes[2] * station.uvw[0] + source.axes[3] * station.uvw[1]);
    }
    if constexpr (Smeared) {
      const double scale = form > general_form ? form : 1;
      const double offset[3] = {scale * source.offset[0], scale * source.offset[1], scale * source.offset[2]};
      narrow(smearing, fractional_bandwidth * dot(station.uvw, offset));
      narrow(smearing + 1, dot(station.sweep, offset));
    }
  }

  /// Calls `use(factor)`, where factor(k) is the envelope times both smearing factors for baseline k of `block`.
  /// `block.each(f)` calls f(k) for each of its baselines, and `block.differences(field)` gives a function from k to
  /// that field of the first station less that of the second. `halve(x)` gives 2^-x for a quick form.
  /// `SincsInTurn` takes the two sincs one after the other, which needs fewer registers.
  template <bool SincsInTurn = false, class Block, class Halve, class Use>
  KOKKOS_FORCEINLINE_FUNCTION static void with_factor(SourceForm form, const Block& block, const Halve& halve,
                                                      const Use& use) {
    if constexpr (Smeared) {
      // Each degree has code of its own, so only the sincs go there: more would not fit the instruction cache.
      Real factors[Block::size];
      with_envelope(form, block, halve, [&](const auto& envelope_of) FRINGEKIT_INLINED {
        block.each([&](int k) { factors[k] = envelope_of(k); });
      });
      const auto smear = [&](const auto& bandwidth, const auto& time, const auto& sinc) FRINGEKIT_INLINED {
        if constexpr (SincsInTurn) {
          block.each([&](int k) { factors[k] *= sinc(bandwidth(k)); });
          block.each([&](int k) { factors[k] *= sinc(time(k)); });
        } else {
          block.each([&](int k) { factors[k] *= sinc(bandwidth(k)) * sinc(time(k)); });
        }
      };
      if (form <= general_form) {
        smear(exact_differences(block, smearing), exact_differences(block, smearing + 1),
              [](Real t) { return far_sinc(t); });
      } else {
        const auto bandwidth = block.differences(smearing), time = block.differences(smearing + 1);
        with_degree(form, [&](auto degree) FRINGEKIT_INLINED {
          smear(bandwidth, time, [](Real t) { return near_sinc<decltype(degree)::value>(t); });
        });
      }
      use([&](int k) { return factors[k]; });
    } else {
      with_envelope(form, block, halve, use);
    }
  }

 private:
  template <class Block>
  KOKKOS_FORCEINLINE_FUNCTION static auto exact_differences(const Block& block, int field) {
    return [rounded = block.differences(field), rest = block.differences(field + to_remainder)](int k) {
      return to_remainder > 0 ? rounded(k) + rest(k) : rounded(k);
    };
  }

  template <class Block, class Halve, class Use>
  KOKKOS_FORCEINLINE_FUNCTION static void with_envelope(SourceForm form, const Block& block, const Halve& halve,
                                                        const Use& use) {
    if constexpr (!Gaussian) {
      use([](int) { return Real{1}; });
    } else if (form <= general_form) {
      const auto x = exact_differences(block, envelope), y = exact_differences(block, envelope + 1);
      const Real y_sign = form == hyperbolic_form ? -1 : 1;
      use([&](int k) { return halvings(x(k) * x(k) + y_sign * y(k) * y(k)); });
    } else {
      const auto x = block.differences(envelope), y = block.differences(envelope + 1);
      use([&](int k) { return halve(x(k) * x(k) + y(k) * y(k)); });
    }
  }

  /// Finds the degree among choices `First` to `Last` by bisection. Scales fall as degrees rise.
  template <int First = 0, int Last = sinc_choices<Real> - 1, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void with_degree(SourceForm form, const Body& body) {
    constexpr int middle = (First + Last) / 2;
    if constexpr (First == Last) {
      body(std::integral_constant<int, sinc_degree<Real, First>>{});
    } else if (form >= sinc_scale<Real, sinc_degree<Real, middle>>) {
      with_degree<First, middle>(form, body);
    } else {
      with_degree<middle + 1, Last>(form, body);
    }
  }
};

/// The `halve` of `with_factor` on a GPU. It lies in scratch, where it has a table with `Copies` in double.
template <class Terms, int Copies = 1>
class Halver {
  using Real = typename Terms::Real;
  using Table = HalvingTable<Copies>;
  static constexpr bool has_table = Terms::gaussian && !is_single<Real>;

 public:
  /// The team must then meet at a barrier.
  template <int Threads>
  KOKKOS_FORCEINLINE_FUNCTION void fill([[maybe_unused]] int thread) {
    if constexpr (has_table) {
      static_assert(Table::size % Threads == 0);
      FRINGEKIT_UNROLL
      for (int k = 0; k < Table::size; k += Threads) table_.fill(k + thread);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION auto for_lane([[maybe_unused]] int lane) const {
    if constexpr (has_table) {
      return [this, lane](Real x) FRINGEKIT_INLINED { return table_(x, lane); };
    } else {
      return [](Real x) FRINGEKIT_INLINED { return native_exp2(-x); };
    }
  }

 private:
  std::conditional_t<has_table, Table, char> table_;
};

/// Calls `launch(StationTerms<...>{})` with the terms that a pass with Gaussians or smearing needs.
template <int Order, class Real, class Launch>
PartCounts with_shaped_terms(const Pass<Real>& pass, const Launch& launch) {
  if (!pass.smeared) return launch(StationTerms<Real, Order, true, false>{});
  if (!pass.gaussian) return launch(StationTerms<Real, Order, false, true>{});
  return launch(StationTerms<Real, Order, true, true>{});
}

}  // namespace fringekit::detail
