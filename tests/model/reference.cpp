#include <gtest/gtest.h>

#include <cmath>

#include "fringekit/model.hpp"
#include "reference/file.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

constexpr double astrometry_tolerance = 5e-7;

Vector3 vector_at(const std::vector<double>& values, std::size_t row) {
  return {values.at(3 * row), values.at(3 * row + 1), values.at(3 * row + 2)};
}

Direction direction_at(const std::vector<double>& values, std::size_t row) {
  return {values.at(2 * row), values.at(2 * row + 1)};
}

double distance(const Vector3& a, const Vector3& b) { return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]); }

/// `weight` shrinks the error of an angle that is ill-conditioned at the zenith or the pole.
void expect_angle(const char* name, double got, double expected, double weight = 1) {
  EXPECT_LE(std::abs(std::remainder(got - expected, 2 * pi)) * weight, astrometry_tolerance) << name;
}

std::vector<ObserverFrame> frames_of(const ReferenceFile& file) {
  const Vector3 site = vector_at(file.read("/in/site_itrf"), 0);
  const auto mjd = file.read("/in/time_mjd_utc");
  const auto ut1_minus_utc = file.read("/in/ut1_minus_utc");
  const auto polar = file.read("/in/polar_motion");
  std::vector<ObserverFrame> frames;
  for (std::size_t t = 0; t < mjd.size(); ++t) {
    const EarthOrientation earth{ut1_minus_utc.at(t), polar.at(2 * t), polar.at(2 * t + 1)};
    frames.emplace_back(JulianDate{2400000.5, mjd[t]}, earth, site);
  }
  return frames;
}

void check_site(const ReferenceFile& file) {
  const Vector3 site = vector_at(file.read("/in/site_itrf"), 0);
  const auto [longitude, latitude, height] = vector_at(file.read("/out/site_geodetic"), 0);
  const Geodetic place = to_geodetic(site);
  EXPECT_NEAR(std::remainder(place.longitude_rad - longitude, 2 * pi), 0, 1e-10);
  EXPECT_NEAR(place.latitude_rad, latitude, 1e-10);
  EXPECT_NEAR(place.height_m, height, 1e-3);
  EXPECT_LE(distance(to_itrf({longitude, latitude, height}), site), 1e-3);
}

void check_uvw(const ReferenceFile& file, const std::vector<ObserverFrame>& frames, const Direction& centre) {
  const auto antennas = file.read("/in/antenna_itrf");
  const auto antenna1 = file.read<std::uint64_t>("/in/antenna1");
  const auto antenna2 = file.read<std::uint64_t>("/in/antenna2");
  const auto uvw = file.read("/out/uvw");
  for (std::size_t t = 0; t < frames.size(); ++t) {
    const Axes axes = frames[t].uvw_axes(centre);
    for (std::size_t b = 0; b < antenna1.size(); ++b) {
      const Vector3 from = vector_at(antennas, antenna1[b]);
      const Vector3 to = vector_at(antennas, antenna2.at(b));
      const Vector3 got = project(axes, {to[0] - from[0], to[1] - from[1], to[2] - from[2]});
      EXPECT_LE(distance(got, vector_at(uvw, t * antenna1.size() + b)), astrometry_tolerance * distance(from, to))
          << "uvw at time " << t << ", baseline " << b;
    }
  }
}

void check_centre(const ReferenceFile& file, const std::vector<ObserverFrame>& frames, const Direction& centre) {
  const auto antennas = file.read("/in/antenna_itrf");
  const auto lst = file.read("/out/lst");
  const auto apparent = file.read("/out/apparent_radec");
  const auto frame_angle = file.read("/out/frame_angle");
  const auto parallactic = file.read("/out/parallactic_angle");
  const auto parallactic_antenna = file.read("/out/parallactic_angle_antenna");
  const std::size_t antenna_count = antennas.size() / 3;
  for (std::size_t t = 0; t < frames.size(); ++t) {
    SCOPED_TRACE(testing::Message() << "time " << t);
    const ApparentCentre got = frames[t].apparent_centre(centre);
    const Direction expected = direction_at(apparent, t);
    const double cos_dec = std::cos(expected.dec_rad);
    expect_angle("LST", got.lst_rad, lst.at(t));
    expect_angle("apparent RA", got.direction.ra_rad, expected.ra_rad, cos_dec);
    expect_angle("apparent Dec", got.direction.dec_rad, expected.dec_rad);
    expect_angle("frame angle", got.frame_angle_rad, frame_angle.at(t), cos_dec);

    const double weight = cos_dec * std::cos(frames[t].horizontal(centre).altitude_rad);
    expect_angle("q", frames[t].parallactic_angle_rad(centre), parallactic.at(t), weight);
    for (std::size_t a = 0; a < antenna_count; ++a) {
      expect_angle("q at an antenna", frames[t].parallactic_angle_rad(centre, vector_at(antennas, a)),
                   parallactic_antenna.at(t * antenna_count + a), weight);
    }
  }
}

void check_sources(const ReferenceFile& file, const std::vector<ObserverFrame>& frames) {
  const auto sources = file.read("/in/source_radec");
  const auto altitude = file.read("/out/altitude");
  const auto azimuth = file.read("/out/azimuth");
  const std::size_t source_count = sources.size() / 2;
  for (std::size_t t = 0; t < frames.size(); ++t) {
    for (std::size_t s = 0; s < source_count; ++s) {
      SCOPED_TRACE(testing::Message() << "time " << t << ", source " << s);
      const Horizontal got = frames[t].horizontal(direction_at(sources, s));
      const std::size_t k = t * source_count + s;
      expect_angle("altitude", got.altitude_rad, altitude.at(k));
      expect_angle("azimuth", got.azimuth_rad, azimuth.at(k), std::cos(altitude.at(k)));
    }
  }
}

void check_astrometry(const ReferenceFile& file) {
  const auto frames = frames_of(file);
  ASSERT_FALSE(frames.empty());
  const Direction centre = direction_at(file.read("/in/phase_centre"), 0);
  check_site(file);
  check_uvw(file, frames, centre);
  check_centre(file, frames, centre);
  check_sources(file, frames);
}

void check_ellipse(const ReferenceFile& file) {
  const Direction centre{file.attribute("ra0_rad"), file.attribute("dec0_rad")};
  const auto directions = file.read("/in/radec");
  const auto shapes = file.read("/in/shape");
  const auto expected = file.read("/out/gaussian_abc");
  ASSERT_FALSE(directions.empty());
  for (std::size_t s = 0; s < directions.size() / 2; ++s) {
    const auto [major, minor, angle] = vector_at(shapes, s);
    const auto got = gaussian_coefficients({major, minor, angle, true}, direction_at(directions, s), centre);
    const Vector3 peer = vector_at(expected, s);
    EXPECT_LE(relative_max_error<double>({got.begin(), got.end()}, {peer.begin(), peer.end()}), 1e-5) << "source " << s;
  }
}

const ReferenceKind astrometry("astrometry", check_astrometry);
const ReferenceKind ellipse("ellipse", check_ellipse);

}  // namespace
}  // namespace fringekit::test
