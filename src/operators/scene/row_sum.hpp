#pragma once

#include "core/device.hpp"
#include "core/quick_terms.hpp"
#include "correlate/pass.hpp"
#include "operators/predictors/correlation_mixer.hpp"
#include "operators/scene/terms.hpp"

namespace fringekit::detail {

struct BeamRow {
  Triple uvw_m;
  double smearing_s;
  std::int32_t antenna1;
  std::int32_t antenna2;
  Index place;  ///< In the block.
};

/// How the rows of one time lie in the simulator's scene, which is centred on the antennas' pointing.
struct RowsInScene {
  Triad to_scene;  ///< From the rows' u, v and w to the scene's polar frame, in which the next two are given.
  Triple shift;    ///< The direction whose phase is 0 in the scene, less that in the rows.
  Triple pole;
  const double* position_errors_m;  ///< (antenna, 3), or null.
};

/// A team adds a chunk of sources to one row of one channel, with neighbouring lanes on neighbouring sources.
template <class Real>
struct SumThroughBeams {
  using Policy = Kokkos::TeamPolicy<PredictExec, ManyRegisters>;
  static constexpr int lanes = wave_lanes<PredictExec>;

  const BeamRow* rows;
  RowsInScene geometry;
  const PlacedSource* placed;
  const double* gaussian_abc;  ///< In the scene's polar frame; null for points.

  /// If not null, `gaussian_abc` is instead along the rows' own u and v, and these are the sources' places in it.
  const std::int32_t* shape_indices;
  int sources;
  const Complex<Real>* jones;  ///< (antenna, source, 2, 2).
  const Real* stokes_jy;
  const Complex<Real>* gains;  ///< (antenna, feed), or null.
  bool scalar;                 ///< Whether only Stokes I counts.
  double shortest_m;           ///< Cross-correlations outside these two see no sky.
  double longest_m;
  double per_m;
  double width_per_m;  ///< 0 without smearing, as is the next.
  double turn_per_s;
  Index row_stride;
  Complex<Real>* matrices;  ///< Of this channel in the first row.

  /// What a row's sources share.
  struct Baseline {
    Triple uvw_m;
    Triple plane_m;  ///< Along the axes of `gaussian_abc`.
    Triple sweep;
    double shift_m;
    double shift_sweep;
    const Complex<Real>* jones1;
    const Complex<Real>* jones2;
  };

  KOKKOS_FORCEINLINE_FUNCTION Real envelope(const Baseline& at, int s) const {
    const Triple abc = load_triple(gaussian_abc, shape_indices != nullptr ? shape_indices[s] : s);
    return quick_halvings(
        static_cast<Real>(log2_e * envelope_exponent(abc, at.plane_m[0] * per_m, at.plane_m[1] * per_m)));
  }

  KOKKOS_FORCEINLINE_FUNCTION Real smearing(const Baseline& at, const Triple& offset) const {
    return quick_smearing(static_cast<Real>((inner(at.uvw_m, offset) + at.shift_m) * width_per_m),
                          static_cast<Real>(inner(at.sweep, offset) + at.shift_sweep));
  }

  KOKKOS_FORCEINLINE_FUNCTION math::SinCos<Real> phasor(const Baseline& at, const Triple& offset) const {
    return quick_phasor<Real>(inner(at.uvw_m, offset) + at.shift_m, per_m);
  }

  /// (real + i imag) J_1 B J_2^H, in plain numbers, which a CPU's compiler can keep in vectors.
  KOKKOS_FORCEINLINE_FUNCTION Matrix<Real, 2> term(const Baseline& at, int s, Real real, Real imag) const {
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
  KOKKOS_FORCEINLINE_FUNCTION Matrix<double, 2> sum_lane(const Baseline& at, int lane) const {
    Matrix<double, 2> sum;
    for (int s = lane; s < sources; s += lanes) {
      const Triple offset = placed[s].offset;
      Real factor = gaussian_abc != nullptr ? envelope(at, s) : 1;
      if (turn_per_s > 0) factor *= smearing(at, offset);
      const math::SinCos<Real> turn = phasor(at, offset);
      const Matrix<Real, 2> product = term(at, s, factor * turn.cos, factor * turn.sin);
      FRINGEKIT_UNROLL
      for (int k = 0; k < 8; ++k) sum[k] += product[k];
    }
    return sum;
  }

  /// A CPU takes a batch of sources through each step, so that the loops have no branch.
  [[gnu::flatten]] Matrix<double, 2> sum_in_batches(const Baseline& at) const {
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
      if (turn_per_s > 0) each([&](int k) { factors[k] *= smearing(at, offsets[k]); });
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
    const BeamRow row = rows[team.league_rank()];
    Triple uvw_m = geometry.to_scene(row.uvw_m);
    for (int k = 0; k < 3 && geometry.position_errors_m != nullptr; ++k) {
      uvw_m[k] += geometry.position_errors_m[3 * row.antenna1 + k] - geometry.position_errors_m[3 * row.antenna2 + k];
    }
    const Triple plane_m = shape_indices != nullptr ? row.uvw_m : uvw_m;
    const double length_m = math::sqrt(plane_m[0] * plane_m[0] + plane_m[1] * plane_m[1]);
    if (row.antenna1 != row.antenna2 && (length_m < shortest_m || length_m > longest_m)) return;

    const double turn = turn_per_s * row.smearing_s * per_m;
    const Triple sweep =
        cross_product({{turn * geometry.pole[0], turn * geometry.pole[1], turn * geometry.pole[2]}}, uvw_m);
    const auto jones_of = [&](Index antenna) { return jones + 4 * antenna * sources; };
    const Baseline at{uvw_m,
                      plane_m,
                      sweep,
                      inner(uvw_m, geometry.shift),
                      inner(sweep, geometry.shift),
                      jones_of(row.antenna1),
                      jones_of(row.antenna2)};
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
      if (team.team_rank() != 0) continue;
      Complex<Real> total = converted<Real>(Complex<double>(real, imag));
      if (gains != nullptr) total *= gains[2 * row.antenna1 + k / 2] * Kokkos::conj(gains[2 * row.antenna2 + k % 2]);
      matrices[row.place * row_stride + k] += total;
    }
  }
};

}  // namespace fringekit::detail
