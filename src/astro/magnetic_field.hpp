#pragma once

#include <array>

#include "fringekit/model/geometry.hpp"

// The coefficients of the Earth's main magnetic field.

namespace fringekit::detail {

inline constexpr int field_degree = 13;
inline constexpr double field_radius_m = 6371.2e3;

/// Throws InputError unless the date is from 1900 to 2035.
void require_known_field(const JulianDate& date);

/// Gauss's g and h, for Schmidt's semi-normalised functions. They are 0 for degree 0.
std::array<double, 2> gauss_coefficients_nt(int degree, int order, const JulianDate& date);

}  // namespace fringekit::detail
