#pragma once

#include <limits>
#include <memory>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/core/views.hpp"

namespace fringekit {

KOKKOS_INLINE_FUNCTION constexpr Index baseline_count(Index stations) { return stations * (stations - 1) / 2; }

/// The place of the pair p < q in the order (0, 1), (0, 2), ..., (1, 2), ...
KOKKOS_INLINE_FUNCTION constexpr Index baseline_index(Index p, Index q, Index stations) {
  return p * (2 * stations - p - 1) / 2 + (q - p - 1);
}

enum class JonesKind { scalar, matrix };

enum class CorrelatorAlgorithm {
  automatic,  ///< What FRINGEKIT_CORRELATE names, or else the fastest for the device and shape.
  warp,       ///< One warp's vector lanes to a baseline.
  tiled,      ///< Tiles of stations, shared by a team.
  gemm        ///< A Kokkos Kernels matrix product; for points without smearing only.
};

/// Whether this build has Kokkos Kernels, and so `CorrelatorAlgorithm::gemm`.
bool has_gemm_correlator();

struct CorrelatorOptions {
  CorrelatorAlgorithm algorithm = CorrelatorAlgorithm::automatic;
  /// Lets `tiled` use the kernels that are made for a device with tensor cores, at the same accuracy.
  bool tensor_cores = true;
  /// If it is above 0, the scratch is no larger than calls with this many sources need, and their bits are unchanged.
  /// A call with more takes several passes.
  Index most_sources = 0;
};

/// What shapes a term of the sum beyond its Jones terms. The defaults give points, no smearing and no filter, and
/// then no array is read.
template <class Exec = Kokkos::DefaultExecutionSpace>
struct CorrelationGeometry {
  Coordinates<Exec> station_uvw_m;  ///< (station, 3), for Gaussians, bandwidth smearing and the filter.
  Coordinates<Exec> station_xyz_m;  ///< (station, 3), Earth-fixed about any origin, for time smearing.
  Coordinates<Exec> source_lmn;     ///< (source, 3), for smearing.
  Coordinates<Exec> gaussian_abc;   ///< (source, 3), for exp(-(a u^2 + 2 b u v + c v^2)); empty for points.
  double inverse_wavelength_per_m = 0;
  double fractional_bandwidth = 0;  ///< Channel width over frequency.
  double integration_s = 0;
  double hour_angle_rad = 0;  ///< Of the phase centre, from the meridian of the x axis.
  double declination_rad = 0;
  double earth_rate_rad_per_s = fringekit::earth_rate_rad_per_s;
  double uv_min_wavelengths = 0;  ///< Baselines outside these limits are left untouched.
  double uv_max_wavelengths = std::numeric_limits<double>::infinity();
  bool conjugate_first = false;  ///< Sums J_q B J_p^H instead of J_p B J_q^H.
};

namespace detail {

template <class Real, class Exec>
struct CorrelatorState;

}  // namespace detail

/// Sums Jones terms over sources into visibilities. It owns the scratch, so calls queue work on its instance and
/// neither allocate nor wait. A result's bits depend only on the call's arguments, the build and the model of device.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class Correlator {
 public:
  /// For calls with exactly `stations` stations and any number of sources.
  Correlator(const Exec& exec, JonesKind kind, Index stations, const CorrelatorOptions& options = {});
  ~Correlator();
  Correlator(Correlator&&) noexcept;
  Correlator& operator=(Correlator&&) noexcept;

  /// The most memory that such a plan holds. Needs no running Kokkos.
  static Index scratch_bytes(JonesKind kind, Index stations, const CorrelatorOptions& options = {});

  /// Adds each baseline's sum to vis(offset + baseline_index(p, q)). Scalar terms read only Stokes I.
  template <JonesView<Exec> Jones, VisibilityView<Exec> Vis>
  void cross_correlate(const Jones& jones, const Stokes<const Real, Exec>& stokes,
                       const CorrelationGeometry<Exec>& geometry, const Vis& vis, Index offset = 0) {
    require_same_kind<Jones, Vis>();
    if constexpr (ArrayView<Jones, Exec, 2>) {
      cross_scalar(jones, stokes, geometry, vis, offset);
    } else {
      cross_matrix(jones, stokes, geometry, vis, offset);
    }
  }

  /// Adds each station's sum to vis(offset + p).
  template <JonesView<Exec> Jones, VisibilityView<Exec> Vis>
  void auto_correlate(const Jones& jones, const Stokes<const Real, Exec>& stokes, const Vis& vis, Index offset = 0) {
    require_same_kind<Jones, Vis>();
    if constexpr (ArrayView<Jones, Exec, 2>) {
      auto_scalar(jones, stokes, vis, offset);
    } else {
      auto_matrix(jones, stokes, vis, offset);
    }
  }

  /// The algorithm that `cross_correlate` runs for this geometry; never `automatic`.
  CorrelatorAlgorithm algorithm(const CorrelationGeometry<Exec>& geometry) const;

 private:
  template <class Jones, class Vis>
  static constexpr void require_same_kind() {
    static_assert(ArrayView<Jones, Exec, 2> == ArrayView<Vis, Exec, 1>,
                  "fringekit: Jones terms and visibilities must both be scalar, or both 2 x 2");
    static_assert(std::is_same_v<RealOf<typename Jones::value_type>, Real> &&
                      std::is_same_v<typename Vis::value_type, Complex<Real>>,
                  "fringekit: Jones terms and writable visibilities must have the plan's precision");
  }

  void cross_scalar(const ScalarJones<const Real, Exec>&, const Stokes<const Real, Exec>&,
                    const CorrelationGeometry<Exec>&, const ScalarVisibilities<Real, Exec>&, Index);
  void cross_matrix(const MatrixJones<const Real, Exec>&, const Stokes<const Real, Exec>&,
                    const CorrelationGeometry<Exec>&, const MatrixVisibilities<Real, Exec>&, Index);
  void auto_scalar(const ScalarJones<const Real, Exec>&, const Stokes<const Real, Exec>&,
                   const ScalarVisibilities<Real, Exec>&, Index);
  void auto_matrix(const MatrixJones<const Real, Exec>&, const Stokes<const Real, Exec>&,
                   const MatrixVisibilities<Real, Exec>&, Index);

  std::unique_ptr<detail::CorrelatorState<Real, Exec>> state_;
};

}  // namespace fringekit
