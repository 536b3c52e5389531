#include "fringekit/astro/projection.hpp"

#include <erfa.h>

#include <cmath>
#include <numbers>

#include "astro/separation.hpp"
#include "fringekit/astro/axes.hpp"
#include "fringekit/core/constants.hpp"

namespace fringekit {

Axes detail::tangent_axes(double longitude_rad, double latitude_rad) {
  const double sin_lon = std::sin(longitude_rad);
  const double cos_lon = std::cos(longitude_rad);
  const double sin_lat = std::sin(latitude_rad);
  const double cos_lat = std::cos(latitude_rad);
  return {{-sin_lon, cos_lon, 0},
          {-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat},
          {cos_lat * cos_lon, cos_lat * sin_lon, sin_lat}};
}

double detail::separation_rad(const Direction& a, const Direction& b) {
  return eraSeps(a.ra_rad, a.dec_rad, b.ra_rad, b.dec_rad);
}

Vector3 unit_vector(const Direction& direction) { return detail::tangent_axes(direction.ra_rad, direction.dec_rad).z; }

Direction direction_along(const Vector3& vector) {
  const double ra_rad = std::atan2(vector[1], vector[0]);
  return {ra_rad < 0 ? ra_rad + 2 * pi : ra_rad, std::atan2(vector[2], std::hypot(vector[0], vector[1]))};
}

Vector3 direction_cosines(const Direction& direction, const Direction& centre) {
  // In differences of angles, so that nothing cancels near the centre, and the centre itself is exactly (0, 0, 1).
  const double delta_ra = direction.ra_rad - centre.ra_rad;
  const double delta_dec = direction.dec_rad - centre.dec_rad;
  const double cos_dec = std::cos(direction.dec_rad);
  const double half_chord = std::sin(delta_ra / 2);
  const double bend = 2 * cos_dec * half_chord * half_chord;
  return {cos_dec * std::sin(delta_ra), std::sin(delta_dec) + bend * std::sin(centre.dec_rad),
          std::cos(delta_dec) - bend * std::cos(centre.dec_rad)};
}

std::array<double, 3> gaussian_coefficients(const Ellipse& shape, const Direction& direction, const Direction& centre) {
  if (shape.major_rad == 0) return {};
  const double sin_angle = std::sin(shape.position_angle_rad);
  const double cos_angle = std::cos(shape.position_angle_rad);
  Vector3 major{shape.major_rad * sin_angle, shape.major_rad * cos_angle, 0};
  Vector3 minor{shape.minor_rad * cos_angle, -shape.minor_rad * sin_angle, 0};
  if (shape.north_at_source) {
    const Axes source = detail::tangent_axes(direction.ra_rad, direction.dec_rad);
    const Axes image = detail::tangent_axes(centre.ra_rad, centre.dec_rad);
    const Axes image_at_source{project(source, image.x), project(source, image.y), project(source, image.z)};
    major = project(image_at_source, major);
    minor = project(image_at_source, minor);
  }
  constexpr double scale = pi * pi / (4 * std::numbers::ln2);
  const auto moment = [&](int i, int j) { return scale * (major[i] * major[j] + minor[i] * minor[j]); };
  return {moment(0, 0), moment(0, 1), moment(1, 1)};
}

}  // namespace fringekit
