#pragma once

#include "core/device.hpp"
#include "core/quick_terms.hpp"
#include "correlate/pass.hpp"
#include "operators/scene/terms.hpp"

namespace fringekit::detail {

/// Sums Jones terms without phases, for rows whose uvw are not the differences of their antennas'. A team adds a chunk
/// of sources to one row of one channel, with neighbouring lanes on neighbouring sources.
template <class Real>
struct SumEachRow {
  using Policy = Kokkos::TeamPolicy<RunExec, ManyRegisters>;
  static constexpr int lanes = wave_lanes<RunExec>;

  const Baseline* rows;
  Triple shift;  ///< As in `OffCentre`.
  Triple pole;
  const PlacedSource* placed;
  const double* gaussian_abc;  ///< In the scene's polar frame; null for points.

  /// If not null, `gaussian_abc` is instead along the rows' own u and v, and these are the sources' places in it.
  const std::int32_t* shape_indices;
  int sources;
  const Complex<Real>* jones;  ///< (antenna, source, 2, 2).
  Index antenna_stride;        ///< 0 if all antennas have the same terms.
  const Real* stokes_jy;
  bool scalar;  ///< Whether only Stokes I counts.
  bool smears;
  double per_m;
  double width_per_m;
  Complex<Real>* sums;  ///< (row, 2, 2).

  /// What a row's sources share.
  struct RowTerms {
    Triple uvw_m;
    Triple plane_m;  ///< Along the axes of `gaussian_abc`.
    Triple sweep;
    double shift_m;
    double shift_sweep;
    const Complex<Real>* jones1;
    const Complex<Real>* jones2;
  };

  KOKKOS_FORCEINLINE_FUNCTION RowTerms terms_of(const Baseline& row) const {
    const double turn = row.turn_rad * per_m;
    const Triple sweep = cross_product({{turn * pole[0], turn * pole[1], turn * pole[2]}}, row.uvw_m);
    return {row.uvw_m,
            shape_indices != nullptr ? Triple{{row.plane_m[0], row.plane_m[1], 0}} : row.uvw_m,
            sweep,
            inner(row.uvw_m, shift),
            inner(sweep, shift),
            jones + row.lower * antenna_stride,
            jones + row.higher * antenna_stride};
  }

  KOKKOS_FORCEINLINE_FUNCTION Real envelope(const RowTerms& at, int s) const {
    const Triple abc = load_triple(gaussian_abc, shape_indices != nullptr ? shape_indices[s] : s);
    return quick_halvings(
        static_cast<Real>(log2_e * envelope_exponent(abc, at.plane_m[0] * per_m, at.plane_m[1] * per_m)));
  }

  KOKKOS_FORCEINLINE_FUNCTION Real smearing(const RowTerms& at, const Triple& offset) const {
    return quick_smearing(static_cast<Real>((inner(at.uvw_m, offset) + at.shift_m) * width_per_m),
                          static_cast<Real>(inner(at.sweep, offset) + at.shift_sweep));
  }

  KOKKOS_FORCEINLINE_FUNCTION math::SinCos<Real> phasor(const RowTerms& at, const Triple& offset) const {
    return quick_phasor<Real>(inner(at.uvw_m, offset) + at.shift_m, per_m);
  }

  /// (real + i imag) J_1 B J_2^H, in plain numbers, which a CPU's compiler can keep in vectors.
  KOKKOS_FORCEINLINE_FUNCTION Matrix<Real, 2> term(const RowTerms& at, int s, Real real, Real imag) const {
    const Real polarised = scalar ? 0 : 1;
    const Real* const flux = stokes_jy + 4 * s;
    const Real stokes[4] = {flux[0], polarised * flux[1], polarised * flux[2], polarised * flux[3]};
    Matrix<Real, 2> left, right, product;
    repeat(std::make_integer_sequence<int, 4>{}, [&](int k) FRINGEKIT_INLINED {
      const Complex<Real> first = at.jones1[4 * s + k], second = at.jones2[4 * s + k];
      left[2 * k] = multiply_add(first.real(), real, -first.imag() * imag);
      left[2 * k + 1] = multiply_add(first.real(), imag, first.imag() * real);
      right[2 * k] = second.real();
      right[2 * k + 1] = second.imag();
    });
    Brightness<Real, 2>::of(stokes).apply(left.at);
    add_product<2>(product, Real{1}, left, right);
    return product;
  }

  /// A GPU's thread takes every `lanes`-th source.
  KOKKOS_FORCEINLINE_FUNCTION Matrix<double, 2> sum_lane(const RowTerms& at, int lane) const {
    Matrix<double, 2> sum;
    for (int s = lane; s < sources; s += lanes) {
      const Triple offset = placed[s].offset;
      Real factor = gaussian_abc != nullptr ? envelope(at, s) : 1;
      if (smears) factor *= smearing(at, offset);
      const math::SinCos<Real> turn = phasor(at, offset);
      const Matrix<Real, 2> product = term(at, s, factor * turn.cos, factor * turn.sin);
      FRINGEKIT_UNROLL
      for (int k = 0; k < 8; ++k) sum[k] += product[k];
    }
    return sum;
  }

  /// A CPU takes a batch of sources through each step, so that the loops have no branch.
  [[gnu::flatten]] Matrix<double, 2> sum_in_batches(const RowTerms& at) const {
    constexpr int batch = 32;
    double sums[8][batch] = {};
    for (int first = 0; first < sources; first += batch) {
      const int count = std::min(batch, sources - first);
      Real factors[batch], real[batch], imag[batch];
      Triple offsets[batch];
      const auto each = [count](const auto& body) {
        FRINGEKIT_SIMD
        for (int k = 0; k < count; ++k) body(k);
      };
      for (int k = 0; k < count; ++k) offsets[k] = placed[first + k].offset;
      each([&](int k) { factors[k] = 1; });
      if (gaussian_abc != nullptr) each([&](int k) { factors[k] = envelope(at, first + k); });
      if (smears) each([&](int k) { factors[k] *= smearing(at, offsets[k]); });
      each([&](int k) {
        const math::SinCos<Real> turn = phasor(at, offsets[k]);
        real[k] = factors[k] * turn.cos;
        imag[k] = factors[k] * turn.sin;
      });
      each([&](int k) {
        const Matrix<Real, 2> product = term(at, first + k, real[k], imag[k]);
        repeat(std::make_integer_sequence<int, 8>{}, [&](int part) { sums[part][k] += product[part]; });
      });
    }
    Matrix<double, 2> sum;
    for (int k = 0; k < batch; ++k) {
      for (int part = 0; part < 8; ++part) sum[part] += sums[part][k];
    }
    return sum;
  }

  KOKKOS_INLINE_FUNCTION void operator()(const Policy::member_type& team) const {
    const RowTerms at = terms_of(rows[team.league_rank()]);
#ifdef FRINGEKIT_HAS_DEVICE
    const Matrix<double, 2> sum = sum_lane(at, team.team_rank());
#else
    const Matrix<double, 2> sum = sum_in_batches(at);
#endif
    for (int k = 0; k < 4; ++k) {
      double real = sum[2 * k], imag = sum[2 * k + 1];
      if constexpr (lanes > 1) {
        team.team_reduce(Kokkos::Sum<double>(real));
        team.team_reduce(Kokkos::Sum<double>(imag));
      }
      if (team.team_rank() == 0)
        sums[4 * Index{team.league_rank()} + k] += converted<Real>(Complex<double>(real, imag));
    }
  }
};

}  // namespace fringekit::detail
