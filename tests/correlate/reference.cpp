#include "correlate/paths.hpp"
#include "reference/file.hpp"
#include "support/backends.hpp"
#include "validation/correlation_on_device.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

using Values = std::vector<std::complex<double>>;

CorrelationProblem read_problem(const ReferenceFile& file, bool cross) {
  const auto shape = file.shape("/in/jones");
  CorrelationProblem problem;
  problem.order = shape.size() == 2 ? 1 : 2;
  problem.stations = shape[0];
  problem.sources = shape[1];
  problem.jones = file.read<std::complex<double>>("/in/jones");
  problem.stokes = file.read("/in/stokes");
  if (!cross) return problem;
  problem.station_uvw_m = file.read("/in/station_uvw");
  problem.station_xyz_m = file.read("/in/station_xyz");
  problem.source_lmn = file.read("/in/lmn");
  if (file.has("/in/gaussian_abc")) problem.gaussian_abc = file.read("/in/gaussian_abc");
  problem.inverse_wavelength_per_m = file.attribute("inv_wavelength");
  problem.fractional_bandwidth = file.attribute("frac_bandwidth");
  problem.integration_s = file.attribute("time_int_sec");
  problem.hour_angle_rad = file.attribute("gha0_rad");
  problem.declination_rad = file.attribute("dec0_rad");
  problem.earth_rate_rad_per_s = file.attribute("omega_earth");
  problem.uv_min_wavelengths = file.attribute("uv_min_lambda");
  problem.uv_max_wavelengths = file.attribute("uv_max_lambda");
  problem.conjugate_first = file.attribute("casa_convention") == 0;
  return problem;
}

template <class Real, class Exec>
void check(Backend<Real, Exec>, const ReferenceFile& file, bool cross) {
  const CorrelationProblem problem = read_problem(file, cross);
  const Values before = file.read<std::complex<double>>("/in/vis");
  const Values expected = file.read<std::complex<double>>("/out/vis");
  const auto offset = file.attribute<Index>("offset");
  const DeviceCorrelation<Real, Exec> arrays(problem);
  for (const auto& path : correlator_paths(problem)) {
    SCOPED_TRACE(path.name);
    Correlator<Real, Exec> plan(Exec{}, jones_kind(problem), problem.stations, path.options);
    const auto vis = to_device<Complex<Real>*, Exec>(before, before.size());
    if (cross) {
      arrays.cross_correlate(plan, vis, offset);
    } else {
      arrays.auto_correlate(plan, vis, offset);
    }
    const Values got = to_host<std::complex<double>>(vis);
    EXPECT_LE(relative_l2_error(got, expected), by_precision<Real>(1e-5, 1e-12));
    for (std::size_t k = 0; k < got.size(); ++k) {
      if (expected[k] != before[k]) continue;
      ASSERT_EQ(std::complex<Real>(got[k]), std::complex<Real>(before[k])) << "entry " << k << " must stay untouched";
    }
  }
}

const ReferenceKind cross_kind("correlate", [](const ReferenceFile& file) {
  for_each_backend([&](auto backend) { check(backend, file, true); });
});

const ReferenceKind auto_kind("autocorrelate", [](const ReferenceFile& file) {
  for_each_backend([&](auto backend) { check(backend, file, false); });
});

}  // namespace
}  // namespace fringekit::test
