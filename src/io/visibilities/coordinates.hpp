#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "fringekit/astro/frame.hpp"
#include "fringekit/model/visibilities.hpp"

// Brings a file's directions, baselines and times to the library's frames.

namespace fringekit::detail {

/// A direction that was given in another frame.
struct ConvertedDirection {
  Direction icrs;
  double north_rad = 0;  ///< The bearing of that frame's north there, from ICRS north through east.
};

/// FK4 turns slowly against the stars, so the result depends on the year in which the direction held.
ConvertedDirection from_b1950(const Direction& direction, double year);
ConvertedDirection from_galactic(const Direction& direction);
/// From FK5 at the mean equator and equinox of a Julian year.
ConvertedDirection from_equinox(const Direction& direction, double year);

bool is_direction(const Direction& direction);

/// Brings to ICRS north a baseline whose v axis has this bearing from it.
Vector3 turned_to_icrs(const Vector3& uvw_m, double north_rad);

JulianDate tai_to_utc(const JulianDate& tai);

/// The message for `VisibilityHeader::fault`.
std::string field_fault(const std::string& file, const VisibilityHeader& header, const std::string& fault);

/// Gives the apparent centres of one file's fields at any times and in any order, for little more than a look-up.
/// It interpolates over ten minutes, which is good to 2e-12 rad in sidereal time and 1e-9 rad in direction.
class ApparentCentres {
 public:
  ApparentCentre at(const VisibilityHeader& header, const JulianDate& time);

 private:
  using Interval = std::pair<double, std::int64_t>;  // The day, and the steps since its start.

  std::map<Interval, std::pair<ObserverFrame, ObserverFrame>> frames_;
  std::map<std::pair<int, Interval>, std::pair<ApparentCentre, ApparentCentre>> ends_;  // By field.
};

}  // namespace fringekit::detail
