#pragma once

#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"

namespace fringekit {

enum class Mount { alt_azimuth, equatorial, fixed };

struct Antenna {
  std::string name;
  Vector3 itrf_m{};       ///< From the Earth's centre.
  double diameter_m = 0;  ///< 0 if unknown.
  Mount mount = Mount::alt_azimuth;
};

struct Telescope {
  std::string name;
  Vector3 centre_itrf_m{};  ///< The observer, for sidereal time, aberration and the horizon.
  std::vector<Antenna> antennas;
};

}  // namespace fringekit
