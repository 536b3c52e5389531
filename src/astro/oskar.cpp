#include "astro/oskar.hpp"

#include <erfa.h>
#include <erfam.h>

#include <cmath>

namespace fringekit::detail {

double oskar_sidereal_time_rad(const JulianDate& time) {
  JulianDate ut1;
  eraUtcut1(time.day, time.fraction, 0, &ut1.day, &ut1.fraction);
  const double days = (ut1.day - ERFA_DJ00) + ut1.fraction;
  const double lunar_node_rad = (125.04 - 0.052954 * days) * ERFA_DD2R;
  const double solar_longitude_rad = (280.47 + 0.98565 * days) * ERFA_DD2R;
  const double obliquity_rad = (23.4393 - 4e-7 * days) * ERFA_DD2R;
  const double nutation_h = -0.000319 * std::sin(lunar_node_rad) - 0.000024 * std::sin(2 * solar_longitude_rad);
  return eraGmst82(ut1.day, ut1.fraction) + nutation_h * std::cos(obliquity_rad) * ERFA_DPI / 12;
}

}  // namespace fringekit::detail
