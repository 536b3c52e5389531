#pragma once

namespace fringekit {

inline constexpr double pi = 3.141592653589793238462643383279502884;
inline constexpr double light_speed_m_per_s = 299792458.0;

/// One turn in a stellar day.
inline constexpr double earth_rate_rad_per_s = 7.2921150e-5;

}  // namespace fringekit
