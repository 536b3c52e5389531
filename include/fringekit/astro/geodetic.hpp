#pragma once

#include "fringekit/astro/axes.hpp"
#include "fringekit/model/geometry.hpp"

namespace fringekit {

/// A place on the WGS84 ellipsoid.
struct Geodetic {
  double longitude_rad = 0;  ///< East is positive.
  double latitude_rad = 0;
  double height_m = 0;
};

Vector3 to_itrf(const Geodetic& place);

/// The longitude is in (-pi, pi].
Geodetic to_geodetic(const Vector3& itrf_m);

/// The geocentric position of an east, north, up offset from `site`.
Vector3 enu_to_itrf(const Geodetic& site, const Vector3& enu_m);

/// The inverse of `enu_to_itrf`.
Vector3 itrf_to_enu(const Geodetic& site, const Vector3& itrf_m);

}  // namespace fringekit
