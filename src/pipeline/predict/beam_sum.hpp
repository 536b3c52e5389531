#pragma once

#include "core/device.hpp"
#include "pipeline/predict/device_block.hpp"
#include "pipeline/simulate/terms.hpp"
#include "predict/quick_terms.hpp"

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
  using Policy = Kokkos::TeamPolicy<PredictExec>;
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
    const double shift_m = inner(uvw_m, geometry.shift), shift_sweep = inner(sweep, geometry.shift);
    const Real polarised = scalar ? 0 : 1;
    Matrix2<double> sum{};
    for (int s = team.team_rank(); s < sources; s += lanes) {
      const Triple offset = placed[s].offset;
      const double path_m = inner(uvw_m, offset) + shift_m;
      Real factor = 1;
      if (gaussian_abc != nullptr) {
        const Triple abc = load_triple(gaussian_abc, shape_indices != nullptr ? shape_indices[s] : s);
        factor = Kokkos::exp(static_cast<Real>(-envelope_exponent(abc, plane_m[0] * per_m, plane_m[1] * per_m)));
      }
      if (turn_per_s > 0) {
        factor *= quick_smearing(static_cast<Real>(path_m * width_per_m),
                                 static_cast<Real>(inner(sweep, offset) + shift_sweep));
      }
      const math::SinCos<Real> phasor = quick_phasor<Real>(path_m, per_m);
      const Real* const flux = stokes_jy + 4 * s;
      const Matrix2<Real> term =
          Complex<Real>(factor * phasor.cos, factor * phasor.sin) *
          (load_matrix(jones, Index{row.antenna1} * sources + s) *
           brightness<Real>(Feed::linear, flux[0], polarised * flux[1], polarised * flux[2], polarised * flux[3]) *
           adjoint(load_matrix(jones, Index{row.antenna2} * sources + s)));
      sum = sum + converted<double>(term);
    }
    Complex<double> totals[4];
    store_matrix(totals, 0, sum);
    for (int k = 0; k < 4; ++k) {
      double real = totals[k].real(), imag = totals[k].imag();
      team.team_reduce(Kokkos::Sum<double>(real));
      team.team_reduce(Kokkos::Sum<double>(imag));
      if (team.team_rank() != 0) continue;
      Complex<Real> total = converted<Real>(Complex<double>(real, imag));
      if (gains != nullptr) total *= gains[2 * row.antenna1 + k / 2] * Kokkos::conj(gains[2 * row.antenna2 + k % 2]);
      matrices[row.place * row_stride + k] += total;
    }
  }
};

}  // namespace fringekit::detail
