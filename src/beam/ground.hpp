#pragma once

// What beams that are fixed to the ground share, and tabulated far fields. Vectors are east, north and up.

#include "beam/dishes.hpp"
#include "core/phasors.hpp"
#include "core/placed.hpp"

namespace fringekit::detail {

template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION Complex<To> converted(const Complex<From>& z) {
  return {static_cast<To>(z.real()), static_cast<To>(z.imag())};
}

template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<To> converted(const Matrix2<From>& a) {
  return {converted<To>(a.xx), converted<To>(a.xy), converted<To>(a.yx), converted<To>(a.yy)};
}

/// A Jones term, as a scalar times a matrix.
struct Response {
  Complex<double> scale;
  Matrix2<double> matrix{{1, 0}, {}, {}, {1, 0}};
};

KOKKOS_FORCEINLINE_FUNCTION double root_mean_square(const Matrix2<double>& a) {
  const auto power = [](const Complex<double>& z) { return z.real() * z.real() + z.imag() * z.imag(); };
  return math::sqrt((power(a.xx) + power(a.xy) + power(a.yx) + power(a.yy)) / 2);
}

/// A direction, and the two axes that the brightness there is taken on.
struct Sightline {
  Triple direction;
  Triple first;
  Triple second;
};

KOKKOS_FORCEINLINE_FUNCTION Sightline sightline(const Triad& horizon, const PlacedSource& source, bool oskar) {
  const Triple direction = horizon(source.seen), north = horizon(source.north);
  // OSKAR takes the brightness on south and east.
  return {direction, oskar ? Triple{{-north[0], -north[1], -north[2]}} : north, cross_product(north, direction)};
}

struct FieldGrid {
  Index azimuths;
  Index zenith_angles;
  double first_azimuth_rad;
  double azimuth_step_rad;
  double first_zenith_angle_rad;
  double zenith_angle_step_rad;

  /// `values` is (plane, zenith angle, azimuth, feed, component).
  KOKKOS_INLINE_FUNCTION Matrix2<double> sample(const Complex<double>* values, const Blend& planes,
                                                const Sightline& line) const {
    const Triple& direction = line.direction;
    const double azimuth_rad = Kokkos::atan2(direction[1], direction[0]);
    const double across = Kokkos::hypot(direction[0], direction[1]);
    const double turns = (azimuth_rad - first_azimuth_rad) / (2 * pi);
    const double x = math::min(2 * pi * (turns - math::floor(turns)) / azimuth_step_rad, static_cast<double>(azimuths));
    const double y = math::min(
        math::max((Kokkos::atan2(across, direction[2]) - first_zenith_angle_rad) / zenith_angle_step_rad, 0.0),
        static_cast<double>(zenith_angles - 1));
    const auto column = static_cast<Index>(x), row = static_cast<Index>(y);
    const Blend columns{column % azimuths, (column + 1) % azimuths, x - math::floor(x)};
    const Blend rows{row, math::min(row + 1, zenith_angles - 1), y - math::floor(y)};
    const auto value = [&](int element) {
      return planes([&](Index plane) {
        return rows([&](Index i) {
          return columns([&](Index j) { return values[((plane * zenith_angles + i) * azimuths + j) * 4 + element]; });
        });
      });
    };

    const auto [sine, cosine] = math::sincos(azimuth_rad);
    const Triple downwards{{direction[2] * cosine, direction[2] * sine, -across}};
    const Triple around{{-sine, cosine, 0}};
    const Matrix2<double> basis{{inner(downwards, line.first), 0},
                                {inner(downwards, line.second), 0},
                                {inner(around, line.first), 0},
                                {inner(around, line.second), 0}};
    return Matrix2<double>{value(0), value(1), value(2), value(3)} * basis;
  }
};

}  // namespace fringekit::detail
