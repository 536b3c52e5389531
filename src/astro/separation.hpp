#pragma once

#include "fringekit/model/geometry.hpp"

namespace fringekit::detail {

/// The angle between two directions, from 0 to pi.
double separation_rad(const Direction& a, const Direction& b);

}  // namespace fringekit::detail
