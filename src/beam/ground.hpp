#pragma once

// Beams that are fixed to the ground: stations of dipoles, and tabulated far fields. Vectors are east, north and up.

#include "beam/dishes.hpp"
#include "core/phasors.hpp"
#include "core/placed.hpp"

namespace fringekit::detail {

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

/// Where the x and y dipoles point, from east towards north.
struct DipolePair {
  math::SinCos<double> azimuth[2];
};

struct ElementShape {
  bool dipoles;
  bool normalise;
  double length;         ///< In wavelengths, plus...
  double length_m;       ///< ...this many metres.
  double cosine_power;   ///< Of the taper; 0 for none.
  double taper_per_rad;  ///< 1 / FWHM of a Gaussian taper; 0 for none.

  /// (cos(h c) - cos h) / (1 - c^2) for the half length h in radians, in a form that has no 0 / 0.
  KOKKOS_FORCEINLINE_FUNCTION double dipole_gain(double cosine, double per_m) const {
    const double wavelengths = length + length_m * per_m;
    return pi * pi / 2 * wavelengths * wavelengths * far_sinc(wavelengths * (1 + cosine) / 2) *
           far_sinc(wavelengths * (1 - cosine) / 2);
  }

  KOKKOS_FORCEINLINE_FUNCTION Matrix2<double> dipole_matrix(const DipolePair& pair, const Sightline& line,
                                                            double per_m) const {
    double rows[2][2];
    FRINGEKIT_UNROLL
    for (int feed = 0; feed < 2; ++feed) {
      const auto along = [&](const Triple& v) { return pair.azimuth[feed].cos * v[0] + pair.azimuth[feed].sin * v[1]; };
      const double gain = dipole_gain(along(line.direction), per_m);
      rows[feed][0] = gain * along(line.first);
      rows[feed][1] = gain * along(line.second);
    }
    return {{rows[0][0], 0}, {rows[0][1], 0}, {rows[1][0], 0}, {rows[1][1], 0}};
  }

  /// For a direction above the horizon.
  KOKKOS_INLINE_FUNCTION double taper(const Triple& direction) const {
    if (cosine_power != 0) return Kokkos::pow(direction[2], cosine_power);
    if (taper_per_rad == 0) return 1;
    const double widths = Kokkos::atan2(Kokkos::hypot(direction[0], direction[1]), direction[2]) * taper_per_rad;
    return Kokkos::exp2(-4 * widths * widths);
  }
};

struct alignas(16) SteeredElement {
  Triple position_m;  ///< The true one.
  Triple error_m;
  double cable_m;
  double weight[2];  ///< Real and imaginary.

  /// For a source at `from_target` + `target`, while the station is steered to the latter.
  KOKKOS_FORCEINLINE_FUNCTION double path_m(const Triple& from_target, const Triple& target) const {
    return inner(position_m, from_target) + (inner(error_m, target) - cable_m);
  }
};

/// Its array factor is the product of its levels' sums: tiles that are all alike are summed once.
struct StationShape {
  IndexRun levels;  ///< Empty if the beam is not a station's.
  ElementShape element;
  bool normalise_at_centre;
  bool dipoles_differ;  ///< Then each element of the last level has its own pair, and there is no array factor.
  Index first_dipoles;
};

/// Every station's parts, in the device's memory.
struct StationTables {
  const StationShape* shapes;  ///< One for each beam.
  const IndexRun* levels;      ///< Runs of elements.
  const SteeredElement* elements;
  const DipolePair* dipoles;

  /// The sum, an element at a time, without the taper or any normalisation. With `scalar` the matrix stays 1.
  KOKKOS_INLINE_FUNCTION Response sum(const StationShape& shape, const Sightline& line, const Triple& target,
                                      double per_m, bool scalar) const {
    const Triple& direction = line.direction;
    const Triple from_target{{direction[0] - target[0], direction[1] - target[1], direction[2] - target[2]}};
    Response response{{1, 0}};
    for (Index level = 0; level < shape.levels.count; ++level) {
      const IndexRun run = levels[shape.levels.first + level];
      const bool with_dipoles = shape.element.dipoles && level == shape.levels.count - 1;
      Complex<double> factor;
      Matrix2<double> matrix{};
      for (Index k = 0; k < run.count; ++k) {
        const SteeredElement& element = elements[run.first + k];
        Complex<double> term = Complex<double>(element.weight[0], element.weight[1]) *
                               math::phasor<double>(element.path_m(from_target, target) * per_m);
        if (with_dipoles) {
          const Matrix2<double> own =
              shape.element.dipole_matrix(dipoles[shape.first_dipoles + (shape.dipoles_differ ? k : 0)], line, per_m);
          matrix = matrix + term * own;
          if (scalar) term *= root_mean_square(own);
        }
        factor += term;
      }
      if (with_dipoles && !scalar) {
        response.matrix = matrix;
      } else {
        response.scale *= factor;
      }
    }
    return response;
  }

  /// What a station's beam is multiplied by; 0 where there is nothing to divide by.
  KOKKOS_INLINE_FUNCTION double normalisation(const StationShape& shape, const Triad& horizon, double per_m,
                                              bool scalar) const {
    double level = 1;
    if (shape.normalise_at_centre) {
      const Sightline centre{horizon.centre(), horizon(Triple{{0, 1, 0}}), horizon(Triple{{1, 0, 0}})};
      const Response response = sum(shape, centre, centre.direction, per_m, scalar);
      level = root_mean_square(response.scale * response.matrix) * shape.element.taper(centre.direction);
    } else if (shape.element.dipoles && shape.element.normalise) {
      level = shape.element.dipole_gain(0, per_m);
    }
    return level > 0 ? 1 / level : 0;
  }
};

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
