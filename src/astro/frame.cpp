#include "fringekit/astro/frame.hpp"

#include <erfa.h>

#include <cmath>

#include "astro/time_scales.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/core/constants.hpp"

// ERFA takes no pointers to const, hence the copies of its inputs.

namespace fringekit {
namespace {

Vector3 to_vector(const double (&v)[3]) { return {v[0], v[1], v[2]}; }

Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Vector3 normalised(const Vector3& v) {
  const double length = std::sqrt(dot(v, v));
  return {v[0] / length, v[1] / length, v[2] / length};
}

double longitude_of(const Vector3& v) { return std::atan2(v[1], v[0]); }

double latitude_of(const Vector3& v) { return std::atan2(v[2], std::hypot(v[0], v[1])); }

double parallactic_angle_at(const Geodetic& place, const Vector3& apparent_itrf) {
  return eraHd2pa(place.longitude_rad - longitude_of(apparent_itrf), latitude_of(apparent_itrf), place.latitude_rad);
}

}  // namespace

ObserverFrame::ObserverFrame(const JulianDate& time, const EarthOrientation& earth, const Vector3& observer_itrf_m)
    : site_(to_geodetic(observer_itrf_m)), local_(detail::tangent_axes(site_.longitude_rad, site_.latitude_rad)) {
  const JulianDate tai = detail::utc_to_tai(time);
  JulianDate tt;
  eraTaitt(tai.day, tai.fraction, &tt.day, &tt.fraction);
  JulianDate ut1;
  eraUtcut1(time.day, time.fraction, earth.ut1_minus_utc_s, &ut1.day, &ut1.fraction);

  double precession_nutation[3][3];
  eraPnm06a(tt.day, tt.fraction, precession_nutation);
  const double gast_rad = eraGst06(ut1.day, ut1.fraction, tt.day, tt.fraction, precession_nutation);
  lst_rad_ = eraAnp(gast_rad + site_.longitude_rad);

  double polar_motion[3][3];
  eraPom00(earth.polar_x_rad, earth.polar_y_rad, eraSp00(tt.day, tt.fraction), polar_motion);
  double to_terrestrial[3][3];
  eraC2teqx(precession_nutation, gast_rad, polar_motion, to_terrestrial);
  terrestrial_ = {to_vector(to_terrestrial[0]), to_vector(to_terrestrial[1]), to_vector(to_terrestrial[2])};

  const auto [x, y, z] = observer_itrf_m;
  double motion_itrf[2][3] = {{x, y, z}, {-earth_rate_rad_per_s * y, earth_rate_rad_per_s * x, 0}};
  double motion_gcrs[2][3];
  eraTrxpv(to_terrestrial, motion_itrf, motion_gcrs);
  eraASTROM observer;
  eraApcs13(tt.day, tt.fraction, motion_gcrs, &observer);
  motion_ = {to_vector(observer.eh), to_vector(observer.v), observer.em, observer.bm1};
}

Vector3 ObserverFrame::apparent_itrf(const Vector3& icrs_unit_vector) const {
  auto [from_sun, velocity, sun_distance_au, inverse_lorentz_factor] = motion_;
  Vector3 deflected;
  eraLdsun(Vector3(icrs_unit_vector).data(), from_sun.data(), sun_distance_au, deflected.data());
  Vector3 aberrated;
  eraAb(deflected.data(), velocity.data(), sun_distance_au, inverse_lorentz_factor, aberrated.data());
  return project(terrestrial_, aberrated);
}

Direction ObserverFrame::apparent(const Direction& direction) const {
  const Vector3 seen = apparent_itrf(unit_vector(direction));
  const double hour_angle_rad = site_.longitude_rad - longitude_of(seen);
  return {eraAnp(lst_rad_ - hour_angle_rad), latitude_of(seen)};
}

Vector3 ObserverFrame::apparent_enu(const Vector3& icrs_unit_vector) const {
  return project(local_, apparent_itrf(icrs_unit_vector));
}

Axes ObserverFrame::enu_axes() const { return detail::project_each(detail::transposed(terrestrial_), local_); }

Horizontal ObserverFrame::horizontal(const Direction& direction) const {
  const Vector3 enu = apparent_enu(unit_vector(direction));
  return {latitude_of(enu), eraAnp(std::atan2(enu[0], enu[1]))};
}

double ObserverFrame::parallactic_angle_rad(const Direction& direction) const {
  return parallactic_angle_at(site_, apparent_itrf(unit_vector(direction)));
}

double ObserverFrame::parallactic_angle_rad(const Direction& direction, const Vector3& antenna_itrf_m) const {
  return parallactic_angle_at(to_geodetic(antenna_itrf_m), apparent_itrf(unit_vector(direction)));
}

ApparentCentre ObserverFrame::apparent_centre(const Direction& phase_centre) const {
  const Axes uvw = uvw_axes(phase_centre);
  const Vector3 v_of_date = project(detail::tangent_axes(longitude_of(uvw.z), latitude_of(uvw.z)), uvw.y);
  return {lst_rad_, apparent(phase_centre), std::atan2(v_of_date[0], v_of_date[1])};
}

Axes ObserverFrame::uvw_axes(const Direction& phase_centre) const {
  const Axes icrs = detail::tangent_axes(phase_centre.ra_rad, phase_centre.dec_rad);
  const Vector3 w = apparent_itrf(icrs.z);
  const Vector3 u = normalised(cross(project(terrestrial_, icrs.y), w));
  return {u, cross(w, u), w};
}

}  // namespace fringekit
