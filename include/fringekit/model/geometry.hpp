#pragma once

#include <array>

namespace fringekit {

using Vector3 = std::array<double, 3>;

/// A position on the sky; ICRS unless its name says otherwise.
struct Direction {
  double ra_rad = 0;
  double dec_rad = 0;
};

/// A UTC Julian date as the sum of two parts, as ERFA has it. One double alone would step by 40 microseconds.
struct JulianDate {
  double day = 0;
  double fraction = 0;
};

/// The IERS's measured terms. Zeros move uvw by up to 7e-5 of its length.
struct EarthOrientation {
  double ut1_minus_utc_s = 0;
  double polar_x_rad = 0;
  double polar_y_rad = 0;
};

/// Where the phase centre stood at one time, seen from the array's centre.
struct ApparentCentre {
  double lst_rad = 0;
  Direction direction;         ///< On the true equator and equinox of date.
  double frame_angle_rad = 0;  ///< The bearing of the v axis from the north of date.
};

/// Leap seconds are not counted.
inline double days_between(const JulianDate& earlier, const JulianDate& later) {
  return (later.day - earlier.day) + (later.fraction - earlier.fraction);
}

}  // namespace fringekit
