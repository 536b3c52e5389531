#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "fringekit/model.hpp"

namespace fringekit {
namespace {

constexpr double degree = pi / 180;
constexpr double arcsecond = degree / 3600;

double envelope(const std::array<double, 3>& abc, double u, double v) {
  return std::exp(-(abc[0] * u * u + 2 * abc[1] * u * v + abc[2] * v * v));
}

TEST(Time, NoonOnTheFirstDayOf2000IsTheStandardEpoch) {
  const JulianDate date = to_julian_date({2000, 1, 1, 12, 0, 0});
  EXPECT_EQ(date.day, 2451544.5);
  EXPECT_EQ(date.fraction, 0.5);
  EXPECT_EQ(to_iso_8601({2451545.0, 0}, 0), "2000-01-01T12:00:00");
}

TEST(Time, KeepsANanosecondOverAYear) {
  const JulianDate start = to_julian_date({2024, 3, 1, 4, 0, 0});
  const JulianDate later = add_seconds(add_seconds(start, 365 * 86400.0), 1e-9);
  EXPECT_EQ(to_iso_8601(later, 9), "2025-03-01T04:00:00.000000001");
  EXPECT_DOUBLE_EQ(to_calendar(later).second, 1e-9);
}

TEST(Time, CountsALeapSecond) {
  const JulianDate before = to_julian_date({2016, 12, 31, 23, 59, 59});
  EXPECT_EQ(to_iso_8601(add_seconds(before, 1.5)), "2016-12-31T23:59:60.500");
  EXPECT_EQ(to_iso_8601(add_seconds(before, 2.5)), "2017-01-01T00:00:00.500");
  const JulianDate after = to_julian_date({2017, 1, 1, 0, 0, 0});
  EXPECT_NEAR(seconds_between(before, after), 2, 1e-9);
  EXPECT_EQ(to_iso_8601(add_seconds(after, -2)), "2016-12-31T23:59:59.000");
}

TEST(Time, RefusesWhatIsNotADate) {
  EXPECT_THROW(to_julian_date({2023, 2, 29, 0, 0, 0}), InputError);
  EXPECT_THROW(to_julian_date({2023, 12, 31, 23, 59, 60}), InputError);
  EXPECT_THROW(add_seconds({2451544.5, 0}, 1e300), InputError);
  EXPECT_THROW(ObserverFrame({std::nan(""), 0}, {}, to_itrf({})), InputError);
}

TEST(Geodetic, EastNorthAndUpOnTheEquator) {
  const Geodetic site{90 * degree, 0, 100};
  const Vector3 itrf = enu_to_itrf(site, {1, 2, 3});
  EXPECT_NEAR(itrf[0], -1, 1e-8);
  EXPECT_NEAR(itrf[1], 6378137 + 103, 1e-8);
  EXPECT_NEAR(itrf[2], 2, 1e-8);
}

TEST(Geodetic, UpIsTheEllipsoidsNormal) {
  const Geodetic site{21.4 * degree, -30.7 * degree, 1000};
  const Geodetic above = to_geodetic(enu_to_itrf(site, {0, 0, 5000}));
  EXPECT_NEAR(above.longitude_rad, site.longitude_rad, 1e-13);
  EXPECT_NEAR(above.latitude_rad, site.latitude_rad, 1e-13);
  EXPECT_NEAR(above.height_m, 6000, 1e-6);
  const Vector3 enu = itrf_to_enu(site, enu_to_itrf(site, {10, -20, 30}));
  for (int k = 0; k < 3; ++k) EXPECT_NEAR(enu[k], (Vector3{10, -20, 30}[k]), 1e-8);
}

TEST(DirectionCosines, FollowTheirDefinitionOverTheWholeSphere) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> angle(-pi / 2, pi / 2);
  for (int trial = 0; trial < 1000; ++trial) {
    const Direction source{4 * angle(random), angle(random)};
    const Direction centre{4 * angle(random), angle(random)};
    const auto [l, m, n] = direction_cosines(source, centre);
    const double delta = source.ra_rad - centre.ra_rad;
    EXPECT_NEAR(l, std::cos(source.dec_rad) * std::sin(delta), 1e-14);
    EXPECT_NEAR(m,
                std::sin(source.dec_rad) * std::cos(centre.dec_rad) -
                    std::cos(source.dec_rad) * std::sin(centre.dec_rad) * std::cos(delta),
                1e-14);
    EXPECT_NEAR(n, dot(unit_vector(source), unit_vector(centre)), 1e-14);
    EXPECT_EQ(direction_cosines(centre, centre), (Vector3{0, 0, 1}));
  }
}

TEST(Gaussian, FallsFastestAlongItsMajorAxis) {
  const auto north_south = gaussian_coefficients({60 * arcsecond, 10 * arcsecond, 0}, {}, {});
  EXPECT_NEAR(envelope(north_south, 0, 2000), 0.29974, 1e-5);
  EXPECT_NEAR(envelope(north_south, 2000, 0), 0.96709, 1e-5);
  const auto turned = gaussian_coefficients({60 * arcsecond, 10 * arcsecond, 30 * degree}, {}, {});
  EXPECT_NEAR(envelope(turned, 1000, 1000 * std::sqrt(3.0)), 0.29974, 1e-5);
  EXPECT_EQ(gaussian_coefficients({0, arcsecond, 0}, {}, {}), (std::array<double, 3>{}));
}

TEST(Gaussian, OnlyNorthAtTheSourceTurnsAcrossTheField) {
  const auto angle_in_image = [](bool north_at_source) {
    const auto [a, b, c] =
        gaussian_coefficients({arcsecond, 0, 0, north_at_source}, {20 * degree, 80 * degree}, {0, 80 * degree});
    return std::atan2(2 * b, c - a) / 2 / degree;
  };
  EXPECT_NEAR(angle_in_image(true), -19.68, 0.01);
  EXPECT_EQ(angle_in_image(false), 0);
}

TEST(ObserverFrame, HasAxesAtTheCelestialPole) {
  const ObserverFrame frame(to_julian_date({2024, 3, 1}), {}, to_itrf({0.3, -0.5, 1000}));
  const Axes axes = frame.uvw_axes({0, -pi / 2});
  EXPECT_NEAR(dot(axes.x, axes.x), 1, 1e-14);
  EXPECT_NEAR(dot(axes.y, axes.y), 1, 1e-14);
  EXPECT_NEAR(axes.z[2], -1, 1e-5);
  EXPECT_NEAR(frame.horizontal({0, -pi / 2}).altitude_rad, 0.5, 3e-3);
}

}  // namespace
}  // namespace fringekit
