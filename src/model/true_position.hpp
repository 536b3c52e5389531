#pragma once

#include "fringekit/model/telescope.hpp"

namespace fringekit::detail {

/// In ITRF, with the antenna's position error.
inline Vector3 true_position_m(const Antenna& antenna) {
  Vector3 position_m = antenna.itrf_m;
  for (int k = 0; k < 3; ++k) position_m[k] += antenna.position_error_m[k];
  return position_m;
}

}  // namespace fringekit::detail
