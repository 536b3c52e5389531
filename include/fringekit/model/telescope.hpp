#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"

namespace fringekit {

/// How an antenna's feeds turn against the sky; docs/conventions.md has the angles.
enum class Mount {
  alt_azimuth,
  equatorial,
  fixed,  ///< A phased array, or an antenna that does not move.
  x_y,    ///< A dish whose lower axis lies east-west.
  nasmyth_right,
  nasmyth_left,
  waveguide_right,
  waveguide_left,
  unknown  ///< Any other that a file names. It is refused wherever a result depends on it.
};

struct Antenna {
  std::string name;
  Vector3 itrf_m{};       ///< From the Earth's centre.
  double diameter_m = 0;  ///< 0 if unknown.
  Mount mount = Mount::alt_azimuth;
  int type = 0;                ///< Which of a simulation's beams it has, where there are several.
  double feed_angle_rad = 0;   ///< Turns a simulated dish's feeds on its mount, from north through east.
  Vector3 position_error_m{};  ///< Along ITRF axes. A simulation adds it for the phases, but not for the uvw it writes.

  std::optional<int> number{};              ///< The observatory's own number for it, where a layout or file gives one.
  std::array<double, 2> beam_offset_rad{};  ///< Of the beam from the pointing, as a Measurement Set's BEAM_OFFSET.
};

struct Telescope {
  std::string name;
  Vector3 centre_itrf_m{};  ///< The observer, for sidereal time, aberration and the horizon.
  std::vector<Antenna> antennas;
};

}  // namespace fringekit
