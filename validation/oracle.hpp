#pragma once

// The factors of the measurement equation, written plainly in double and apart from the library's own.

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "fringekit/model/beam.hpp"

namespace fringekit::test::oracle {

using Number = std::complex<double>;
using Matrix = std::array<Number, 4>;
using Vector = std::array<double, 3>;

inline constexpr double light_speed = 299792458;
inline constexpr Matrix identity{1.0, 0.0, 0.0, 1.0};

inline Matrix product(const Matrix& a, const Matrix& b) {
  return {a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3], a[2] * b[0] + a[3] * b[2], a[2] * b[1] + a[3] * b[3]};
}

/// left middle right^H.
inline Matrix sandwich(const Matrix& left, const Matrix& middle, const Matrix& right) {
  return product(product(left, middle),
                 {std::conj(right[0]), std::conj(right[2]), std::conj(right[1]), std::conj(right[3])});
}

inline Matrix brightness(bool circular, const std::array<double, 4>& stokes) {
  const auto [i, q, u, v] = stokes;
  if (circular) return {i + v, Number(q, u), Number(q, -u), i - v};
  return {i + q, Number(u, v), Number(u, -v), i - q};
}

inline Matrix rotation(bool circular, double angle) {
  if (circular) return {std::polar(1.0, -angle), 0.0, 0.0, std::polar(1.0, angle)};
  return {std::cos(angle), std::sin(angle), -std::sin(angle), std::cos(angle)};
}

/// A source's phase, in turns, on a baseline in metres.
inline double turns(const Vector& uvw, const Vector& lmn, double frequency) {
  return (uvw[0] * lmn[0] + uvw[1] * lmn[1] + uvw[2] * (lmn[2] - 1)) * frequency / light_speed;
}

/// The mean of a phasor that sweeps through this many turns, against its middle.
inline double smearing(double swept) {
  return swept == 0 ? 1 : std::sin(std::numbers::pi * swept) / (std::numbers::pi * swept);
}

/// `shape` is the major and minor FWHM and the position angle.
inline double envelope(const Vector& uvw, const Vector& shape, double frequency) {
  if (shape[0] == 0) return 1;
  const double along = shape[0] * (uvw[0] * std::sin(shape[2]) + uvw[1] * std::cos(shape[2]));
  const double across = shape[1] * (uvw[0] * std::cos(shape[2]) - uvw[1] * std::sin(shape[2]));
  return std::exp(-std::pow(std::numbers::pi * frequency / light_speed, 2) / (4 * std::numbers::ln2) *
                  (along * along + across * across));
}

inline Matrix gaussian_beam(const GaussianBeam& beam, const Vector& lmn, double frequency) {
  const double fwhm = beam.fwhm_rad * beam.reference_frequency_hz / frequency;
  const double angle = std::atan2(std::hypot(lmn[0], lmn[1]), lmn[2]);
  const double voltage = std::sqrt(std::exp(-4 * std::numbers::ln2 * std::pow(angle / fwhm, 2)));
  return {voltage, 0.0, 0.0, voltage};
}

struct Pointing {
  double angle = 0;
  std::array<double, 2> error{0, 0};
  std::array<double, 2> scaling{1, 1};
};

/// Each of the cube's samples weighs in with a product of three hat functions.
inline Matrix cube_beam(const TabulatedBeam& cube, const Vector& lmn, const Pointing& pointing, double frequency) {
  const auto& planes = cube.frequency_hz;
  const double held = std::clamp(frequency, planes.front(), planes.back());
  const auto upper = std::lower_bound(planes.begin() + 1, planes.end(), held);
  const double z = static_cast<double>(upper - planes.begin()) - (*upper - held) / (*upper - upper[-1]);
  const Number turned = (frequency / held * Number(lmn[0], lmn[1]) + Number(pointing.error[0], pointing.error[1])) *
                        std::polar(1.0, pointing.angle);
  const auto pixel = [](double at, const std::array<double, 2>& ends, std::int64_t samples) {
    return std::clamp((at - ends[0]) / (ends[1] - ends[0]), 0.0, 1.0) * static_cast<double>(samples - 1);
  };
  const double x = pixel(pointing.scaling[0] * turned.real(), cube.l_extent, cube.l_samples);
  const double y = pixel(pointing.scaling[1] * turned.imag(), cube.m_extent, cube.m_samples);
  const auto hat = [](double at, std::int64_t node) {
    return std::max(0.0, 1 - std::abs(at - static_cast<double>(node)));
  };

  Matrix sum{};
  std::array<double, 4> modulus{};
  for (std::int64_t l = 0; l < cube.l_samples; ++l) {
    for (std::int64_t m = 0; m < cube.m_samples && hat(x, l) > 0; ++m) {
      for (std::int64_t plane = 0; plane < std::ssize(planes) && hat(y, m) > 0; ++plane) {
        for (int k = 0; k < cube.correlations; ++k) {
          const Number term = hat(x, l) * hat(y, m) * hat(z, plane) *
                              cube.values[((l * cube.m_samples + m) * planes.size() + plane) * cube.correlations + k];
          sum[k] += term;
          modulus[k] += std::sqrt(std::norm(term));
        }
      }
    }
  }
  for (int k = 0; k < cube.correlations; ++k) sum[k] = std::polar(modulus[k], std::arg(sum[k]));
  return cube.correlations == 4 ? sum : Matrix{sum[0], 0.0, 0.0, sum[cube.correlations - 1]};
}

}  // namespace fringekit::test::oracle
