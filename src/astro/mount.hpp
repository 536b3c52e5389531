#pragma once

#include <cmath>

#include "fringekit/astro/geodetic.hpp"
#include "fringekit/model/telescope.hpp"

namespace fringekit::detail {

/// East, north and up at a place, in ITRF.
inline Axes site_axes(const Vector3& itrf_m) {
  const Geodetic place = to_geodetic(itrf_m);
  return tangent_axes(place.longitude_rad, place.latitude_rad);
}

/// The bearing of a mount's x feed from the v axis towards the u axis.
inline double mount_angle_rad(Mount mount, const Axes& site, const Axes& uvw) {
  // Towards the zenith, which is the parallactic angle less the frame angle.
  Vector3 feed = site.z;
  if (mount == Mount::equatorial) feed = {0, 0, 1};
  if (mount == Mount::fixed) {
    // Local north, carried from the zenith to the phase centre along a great circle. The part along w is left out.
    const double along_north = 1 + dot(site.z, uvw.z);
    const double along_up = -dot(site.y, uvw.z);
    for (int k = 0; k < 3; ++k) feed[k] = along_north * site.y[k] + along_up * site.z[k];
  }
  return std::atan2(dot(feed, uvw.x), dot(feed, uvw.y));
}

}  // namespace fringekit::detail
