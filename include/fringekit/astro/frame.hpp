#pragma once

#include "fringekit/astro/axes.hpp"
#include "fringekit/astro/geodetic.hpp"
#include "fringekit/model/geometry.hpp"

namespace fringekit {

struct Horizontal {
  double altitude_rad = 0;
  double azimuth_rad = 0;  ///< From north through east, in [0, 2 pi).
};

/// What deflection and aberration depend on. The vectors are along ICRS's axes.
struct ObserverMotion {
  Vector3 from_sun{};  ///< A unit vector.
  Vector3 velocity{};  ///< Barycentric, in units of c.
  double sun_distance_au = 0;
  double inverse_lorentz_factor = 0;
};

/// The sky of one observer at one time: IAU 2006/2000A, with solar deflection and annual and diurnal aberration, and
/// without refraction. Making one sums the nutation series; its members are cheap. Arguments are ICRS.
class ObserverFrame {
 public:
  /// Throws InputError for a date that ERFA does not accept.
  ObserverFrame(const JulianDate& time, const EarthOrientation& earth, const Vector3& observer_itrf_m);

  /// Local apparent sidereal time, in [0, 2 pi).
  double lst_rad() const { return lst_rad_; }

  /// On the true equator and equinox of date, with the right ascension in [0, 2 pi).
  Direction apparent(const Direction& direction) const;

  /// The apparent direction along east, north and up, from `unit_vector(direction)`. The last component is the sine
  /// of the altitude. It uses no trigonometry, and so is the quickest way to test many sources against the horizon.
  Vector3 apparent_enu(const Vector3& icrs_unit_vector) const;

  /// The observer's east, north and up in ICRS: the Earth's rotation alone, without aberration.
  Axes enu_axes() const;

  const ObserverMotion& motion() const { return motion_; }

  Horizontal horizontal(const Direction& direction) const;

  /// q, from the north of date and positive west of the meridian. Measured from the m axis it is q minus the
  /// frame angle of `apparent_centre`.
  double parallactic_angle_rad(const Direction& direction) const;

  /// The same, at an antenna of the observer's array.
  double parallactic_angle_rad(const Direction& direction, const Vector3& antenna_itrf_m) const;

  ApparentCentre apparent_centre(const Direction& phase_centre) const;

  /// u, v and w in ITRF: w points to the apparent centre and v to ICRS north. `project(axes, baseline)` is the uvw.
  Axes uvw_axes(const Direction& phase_centre) const;

 private:
  Vector3 apparent_itrf(const Vector3& icrs_unit_vector) const;

  Geodetic site_;
  Axes local_;        // East, north and up, in ITRF.
  Axes terrestrial_;  // The ITRF axes, in ICRS.
  ObserverMotion motion_;
  double lst_rad_;
};

}  // namespace fringekit
