#include <cmath>

#include "astro/magnetic_field.hpp"
#include "validation/direct_sum.hpp"

namespace fringekit::test {
namespace {

/// In tesla metres.
double magnetic_potential(const Vector3& place_m, const JulianDate& date) {
  const double radius_m = std::sqrt(dot(place_m, place_m)), longitude = std::atan2(place_m[1], place_m[0]);
  double sum = 0;
  for (int n = 1; n <= detail::field_degree; ++n) {
    for (int m = 0; m <= n; ++m) {
      const auto [g, h] = detail::gauss_coefficients_nt(n, m, date);
      const double schmidt = m == 0 ? 1 : std::sqrt(2 * std::tgamma(n - m + 1) / std::tgamma(n + m + 1));
      sum += std::pow(detail::field_radius_m / radius_m, n + 1) *
             (g * std::cos(m * longitude) + h * std::sin(m * longitude)) * schmidt *
             std::assoc_legendre(n, m, place_m[2] / radius_m);
    }
  }
  return 1e-9 * detail::field_radius_m * sum;
}

}  // namespace

FlatScreen::FlatScreen(const Simulation& simulation, std::int64_t time, const Axes& uvw)
    : simulation_(simulation),
      cube_(std::get<TecCube>(simulation.ionosphere.value().screen)),
      plane_(cube_.read_plane(time)),
      uvw_(uvw) {}

std::function<oracle::Matrix(const Vector3&)> FlatScreen::seen_by(std::size_t antenna, double frequency_hz) const {
  const Antenna& own = simulation_.telescope.antennas[antenna];
  Vector3 place_m, offset_m, field_t;
  for (int k = 0; k < 3; ++k) {
    place_m[k] = own.itrf_m[k] + own.position_error_m[k];
    offset_m[k] = place_m[k] - simulation_.telescope.centre_itrf_m[k];
  }
  for (int k = 0; k < 3; ++k) {
    constexpr double step_m = 20;
    Vector3 below_m = place_m, above_m = place_m;
    below_m[k] -= step_m;
    above_m[k] += step_m;
    const JulianDate& date = simulation_.observation.start;
    field_t[k] = (magnetic_potential(below_m, date) - magnetic_potential(above_m, date)) / (2 * step_m);
  }
  return
      [this, frequency_hz, uvw_m = project(uvw_, offset_m), along_uvw_t = project(uvw_, field_t)](const Vector3& lmn) {
        const auto pixel = [&](int axis, std::int64_t size) {
          return size / 2 +
                 std::llround((uvw_m[axis] + simulation_.ionosphere.value().height_m * lmn[axis]) / cube_.pixel_m);
        };
        const double tecu = plane_.at(pixel(1, cube_.rows) * cube_.columns + pixel(0, cube_.columns));
        const bool scalar = simulation_.observation.polarisation == Polarisation::scalar;
        const double turn = scalar ? 0 : -236 * dot(along_uvw_t, lmn) * tecu * std::pow(1e9 / frequency_hz, 2);
        const Sample delay = std::polar(1.0, -8.44797245e9 * tecu / frequency_hz);
        return oracle::Matrix{delay * std::cos(turn), -delay * std::sin(turn), delay * std::sin(turn),
                              delay * std::cos(turn)};
      };
}

}  // namespace fringekit::test
