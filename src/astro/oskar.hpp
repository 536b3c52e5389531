#pragma once

#include "fringekit/model/geometry.hpp"

namespace fringekit::detail {

/// One turn in a solar day, which OSKAR smears with.
inline constexpr double oskar_earth_rate_rad_per_s = 7.272205217e-5;

/// Greenwich apparent sidereal time as OSKAR has it: IAU 1982 with UT1 = UTC, and two terms of nutation.
double oskar_sidereal_time_rad(const JulianDate& time);

}  // namespace fringekit::detail
