#pragma once

#include <string_view>

#include "fringekit/astro/geodetic.hpp"
#include "fringekit/model/telescope.hpp"

namespace fringekit::detail {

/// The name that a Measurement Set gives the mount. pyuvdata's is the same in lower case, where it has one.
std::string_view standard_name(Mount mount);

/// From any spelling that files and layouts use, in any letter case. Other names give `Mount::unknown`.
/// "X-Y" gives `Mount::x_y`, so a caller that knows that LOFAR means a fixed station by it must say so itself.
Mount find_mount(std::string_view name);

/// East, north and up at a place, in ITRF.
inline Axes site_axes(const Vector3& itrf_m) {
  const Geodetic place = to_geodetic(itrf_m);
  return tangent_axes(place.longitude_rad, place.latitude_rad);
}

/// The bearing of a mount's x feed from the v axis towards the u axis. An unknown mount counts as alt-azimuth, so a
/// caller whose result depends on the angle must refuse it first.
double mount_angle_rad(Mount mount, const Axes& site, const Axes& uvw);

/// Whether some antenna is so far from the array's centre (1,270 km) that the centre's horizon cannot stand for its
/// own.
bool spans_continents(const Telescope& telescope);

}  // namespace fringekit::detail
