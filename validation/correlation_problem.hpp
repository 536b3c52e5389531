#pragma once

// A correlation as plain host data, and its direct sum.

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

namespace fringekit::test {

/// Tables are flat, in C order. The members are named as in `CorrelationGeometry`.
struct CorrelationProblem {
  std::int64_t order = 1;
  std::int64_t stations = 0;
  std::int64_t sources = 0;
  std::vector<std::complex<double>> jones;
  std::vector<double> stokes;
  std::vector<double> station_uvw_m;
  std::vector<double> station_xyz_m;
  std::vector<double> source_lmn;
  std::vector<double> gaussian_abc;
  double inverse_wavelength_per_m = 1;
  double fractional_bandwidth = 0;
  double integration_s = 0;
  double hour_angle_rad = 0;
  double declination_rad = 0;
  double earth_rate_rad_per_s = 7.2921150e-5;
  double uv_min_wavelengths = 0;
  double uv_max_wavelengths = std::numeric_limits<double>::infinity();
  bool conjugate_first = false;
};

/// The envelope times both smearing factors of one baseline and source, straight from their definitions.
template <class Wide>
class DirectFactor {
 public:
  DirectFactor(const CorrelationProblem& problem, std::int64_t p, std::int64_t q) : problem_(problem) {
    const auto baseline = [&](const std::vector<double>& places, int axis) {
      return (static_cast<Wide>(places[3 * p + axis]) - places[3 * q + axis]) * problem.inverse_wavelength_per_m;
    };
    for (int axis = 0; axis < 3; ++axis) uvw_[axis] = baseline(problem.station_uvw_m, axis);
    const Wide x = baseline(problem.station_xyz_m, 0), y = baseline(problem.station_xyz_m, 1);
    const Wide hour_angle = problem.hour_angle_rad, declination = problem.declination_rad;
    const Wide east = x * std::sin(hour_angle) + y * std::cos(hour_angle);
    rate_ = {x * std::cos(hour_angle) - y * std::sin(hour_angle), east * std::sin(declination),
             -east * std::cos(declination)};
  }

  Wide operator()(std::int64_t source) const {
    const double* const lmn = &problem_.source_lmn[3 * source];
    const auto along = [&](const std::array<Wide, 3>& vector) {
      return vector[0] * lmn[0] + vector[1] * lmn[1] + vector[2] * (static_cast<Wide>(lmn[2]) - 1);
    };
    const Wide smearing = sinc(along(uvw_) * problem_.fractional_bandwidth) *
                          sinc(along(rate_) * problem_.earth_rate_rad_per_s * problem_.integration_s);
    if (problem_.gaussian_abc.empty()) return smearing;
    const double* const abc = &problem_.gaussian_abc[3 * source];
    const Wide u = uvw_[0], v = uvw_[1];
    return smearing * std::exp(-(abc[0] * u * u + 2 * abc[1] * u * v + abc[2] * v * v));
  }

 private:
  static Wide sinc(Wide half_turns) {
    const Wide angle = static_cast<Wide>(3.141592653589793238462643383279502884L) * half_turns;
    return angle == 0 ? 1 : std::sin(angle) / angle;
  }

  const CorrelationProblem& problem_;
  std::array<Wide, 3> uvw_{};
  std::array<Wide, 3> rate_{};
};

/// Appends the sum of factor J_p B J_q^H in `Wide` arithmetic to `sums`, given the two stations' Jones terms.
template <class Wide>
void append_direct_sum(const CorrelationProblem& problem, std::int64_t p, std::int64_t q,
                       const std::complex<double>* jones_p, const std::complex<double>* jones_q,
                       std::vector<std::complex<double>>& sums) {
  using Number = std::complex<Wide>;
  const DirectFactor<Wide> factor(problem, p, q);
  const std::int64_t n = problem.order;
  std::array<Number, 4> total{};
  for (std::int64_t source = 0; source < problem.sources; ++source, jones_p += n * n, jones_q += n * n) {
    const double* const stokes = &problem.stokes[4 * source];
    const Wide weight = factor(source), flux = stokes[0], linear = n == 1 ? 0 : stokes[1];
    const Number brightness[2][2] = {{flux + linear, {stokes[2], stokes[3]}}, {{stokes[2], -stokes[3]}, flux - linear}};
    for (std::int64_t i = 0; i < n; ++i) {
      for (std::int64_t k = 0; k < n; ++k) {
        Number left = 0;
        for (std::int64_t l = 0; l < n; ++l) left += Number(jones_p[i * n + l]) * brightness[l][k];
        for (std::int64_t j = 0; j < n; ++j) total[i * n + j] += weight * left * std::conj(Number(jones_q[j * n + k]));
      }
    }
  }
  for (std::int64_t k = 0; k < n * n; ++k) sums.emplace_back(total[k]);
}

}  // namespace fringekit::test
