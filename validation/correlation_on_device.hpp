#pragma once

// Runs a `CorrelationProblem` through the public API.

#include "fringekit/correlate/correlator.hpp"
#include "validation/arrays.hpp"
#include "validation/correlation_problem.hpp"

namespace fringekit::test {

inline JonesKind jones_kind(const CorrelationProblem& problem) {
  return problem.order == 1 ? JonesKind::scalar : JonesKind::matrix;
}

/// A problem's arrays in the memory of `Exec`. Jones terms and visibilities are flat, whichever their kind.
template <class Real, class Exec>
class DeviceCorrelation {
 public:
  using Numbers = Array<Complex<Real>*, Exec>;

  DeviceCorrelation(const CorrelationProblem& problem, const Numbers& jones)
      : geometry{rows(problem.station_uvw_m),  rows(problem.station_xyz_m),      rows(problem.source_lmn),
                 rows(problem.gaussian_abc),   problem.inverse_wavelength_per_m, problem.fractional_bandwidth,
                 problem.integration_s,        problem.hour_angle_rad,           problem.declination_rad,
                 problem.earth_rate_rad_per_s, problem.uv_min_wavelengths,       problem.uv_max_wavelengths,
                 problem.conjugate_first},
        jones_(jones),
        stokes_(to_device<Real**, Exec>(problem.stokes, problem.sources, 4)),
        stations_(problem.stations),
        order_(problem.order) {}

  explicit DeviceCorrelation(const CorrelationProblem& problem)
      : DeviceCorrelation(problem, to_device<Complex<Real>*, Exec>(problem.jones, problem.jones.size())) {}

  void cross_correlate(Correlator<Real, Exec>& plan, const Numbers& vis, Index offset = 0) const {
    with_shapes(vis, [&](const auto& jones, const auto& shaped) {
      plan.cross_correlate(jones, stokes_, geometry, shaped, offset);
    });
  }

  void auto_correlate(Correlator<Real, Exec>& plan, const Numbers& vis, Index offset = 0) const {
    with_shapes(vis,
                [&](const auto& jones, const auto& shaped) { plan.auto_correlate(jones, stokes_, shaped, offset); });
  }

  CorrelationGeometry<Exec> geometry;

 private:
  static Coordinates<Exec> rows(const std::vector<double>& values) {
    return to_device<double**, Exec>(values, values.size() / 3, 3);
  }

  template <class Call>
  void with_shapes(const Numbers& vis, const Call& call) const {
    if (order_ == 1) {
      call(ScalarJones<Real, Exec>(jones_.data(), stations_, stokes_.extent(0)), vis);
    } else {
      call(MatrixJones<Real, Exec>(jones_.data(), stations_, stokes_.extent(0), 2, 2),
           MatrixVisibilities<Real, Exec>(vis.data(), vis.size() / 4, 2, 2));
    }
  }

  Numbers jones_;
  Stokes<const Real, Exec> stokes_;
  Index stations_;
  Index order_;
};

}  // namespace fringekit::test
