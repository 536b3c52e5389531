#pragma once

#include "fringekit/model/geometry.hpp"

namespace fringekit::detail {

/// Throws InputError for a date that is not finite or is outside ERFA's calendar.
JulianDate utc_to_tai(const JulianDate& utc);

}  // namespace fringekit::detail
