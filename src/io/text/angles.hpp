#pragma once

#include <string_view>

// Each gives radians or throws BadText. An angle is sexagesimal, or a number that may end in a unit;
// a bare number is in units of `bare_unit_rad`. A sign applies to the whole angle.

namespace fringekit::detail {

/// Whether `text` is a number alone, which does not say what its unit is.
bool is_bare_angle(std::string_view text);

/// 19:39:25.0, 19h39m25.0s and 19 39 25.0 are hours; 294.51.15.4 and 294d51m15.4s are degrees.
/// A negative angle stays negative, since adding a turn would cost it digits.
double parse_right_ascension(std::string_view text, double bare_unit_rad);

/// Every sexagesimal form is in degrees.
double parse_declination(std::string_view text, double bare_unit_rad);

}  // namespace fringekit::detail
