#pragma once

#include <cstdint>
#include <vector>

#include "fringekit/model/schedule.hpp"
#include "fringekit/model/telescope.hpp"

// These functions see the sky from the array's centre, under the observation's conventions and without refraction.
// Their times are in seconds from the observation's start.

namespace fringekit {

struct LocalPlace {
  double hour_angle_rad = 0;  ///< Apparent, from -pi to pi, and positive to the west.
  double elevation_rad = 0;
};

LocalPlace local_place(const Telescope& telescope, const Observation& observation, const Direction& direction,
                       double time_s);

/// The first time, from `earliest_s` on, at which `direction` has this hour angle. It is good to a millisecond.
double next_hour_angle_s(const Telescope& telescope, const Observation& observation, const Direction& direction,
                         double hour_angle_rad, double earliest_s = 0);

/// The scans without the integrations in whose middle their field is lower than `elevation_rad`. The others keep
/// their times, so a scan may be shortened, split or dropped. Throws InputError if nothing is left, and for a drift
/// scan or an array that spans continents.
std::vector<Scan> scans_above(const Telescope& telescope, const Observation& observation, const Schedule& schedule,
                              double elevation_rad);

/// The observation that is one scan in one window. Both are counted from 0.
Observation observation_of(const Observation& whole, const Schedule& schedule, std::int64_t scan, std::int64_t window);

}  // namespace fringekit
