#pragma once

namespace fringekit::detail {

/// The Julian date at which the modified Julian date is 0.
inline constexpr double mjd_origin = 2400000.5;

}  // namespace fringekit::detail
