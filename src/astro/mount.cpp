#include "astro/mount.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <string>
#include <utility>

namespace fringekit::detail {
namespace {

/// The first name of each mount is its standard one.
constexpr std::pair<Mount, std::string_view> names[] = {{Mount::alt_azimuth, "ALT-AZ"},
                                                        {Mount::alt_azimuth, "ALT-AZIMUTH"},
                                                        {Mount::alt_azimuth, "AZ-EL"},
                                                        {Mount::equatorial, "EQUATORIAL"},
                                                        {Mount::fixed, "FIXED"},
                                                        {Mount::fixed, "PHASED"},
                                                        {Mount::x_y, "X-Y"},
                                                        {Mount::nasmyth_right, "ALT-AZ+NASMYTH-R"},
                                                        {Mount::nasmyth_right, "NASMYTH-R"},
                                                        {Mount::nasmyth_right, "NASMYTH-RIGHT"},
                                                        {Mount::nasmyth_left, "ALT-AZ+NASMYTH-L"},
                                                        {Mount::nasmyth_left, "NASMYTH-L"},
                                                        {Mount::nasmyth_left, "NASMYTH-LEFT"},
                                                        {Mount::waveguide_right, "ALT-AZ+BWG-R"},
                                                        {Mount::waveguide_right, "WAVEGUIDE-RIGHT"},
                                                        {Mount::waveguide_left, "ALT-AZ+BWG-L"},
                                                        {Mount::waveguide_left, "WAVEGUIDE-LEFT"}};

std::string letters_of(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) letters += static_cast<char>(std::toupper(c));
  }
  return letters;
}

}  // namespace

std::string_view standard_name(Mount mount) {
  const auto* const found = std::ranges::find(names, mount, &std::pair<Mount, std::string_view>::first);
  return found != std::end(names) ? found->second : "OTHER";
}

Mount find_mount(std::string_view name) {
  const std::string letters = letters_of(name);
  const auto* const found =
      std::ranges::find_if(names, [&](const auto& entry) { return letters_of(entry.second) == letters; });
  return found != std::end(names) ? found->first : Mount::unknown;
}

double mount_angle_rad(Mount mount, const Axes& site, const Axes& uvw) {
  const auto bearing = [&](const Vector3& towards) { return std::atan2(dot(towards, uvw.x), dot(towards, uvw.y)); };
  const auto [east, north, up] = project(site, uvw.z);
  if (mount == Mount::equatorial) return bearing({0, 0, 1});
  // The lower axis lies east-west, and casacore measures the angle to its western end.
  if (mount == Mount::x_y) return bearing({-site.x[0], -site.x[1], -site.x[2]});
  if (mount == Mount::fixed) {
    // Local north, carried from the zenith to the phase centre along a great circle. The part along w is left out.
    Vector3 feed;
    for (int k = 0; k < 3; ++k) feed[k] = (1 + up) * site.y[k] - north * site.z[k];
    return bearing(feed);
  }
  // The parallactic angle, less the frame angle.
  const double to_zenith_rad = bearing(site.z);
  if (mount == Mount::alt_azimuth || mount == Mount::unknown) return to_zenith_rad;
  const bool waveguide = mount == Mount::waveguide_right || mount == Mount::waveguide_left;
  const double mirrors_rad = std::atan2(up, std::hypot(east, north)) - (waveguide ? std::atan2(east, north) : 0);
  return to_zenith_rad + (mount == Mount::nasmyth_right || mount == Mount::waveguide_right ? 1 : -1) * mirrors_rad;
}

bool spans_continents(const Telescope& telescope) {
  constexpr double largest_tilt_rad = 0.2;
  const Vector3& centre_m = telescope.centre_itrf_m;
  // An antenna at the Earth's centre, which only keeps the others' numbers apart, makes both sides 0.
  return std::ranges::any_of(telescope.antennas, [&](const Antenna& antenna) {
    const double lengths = std::sqrt(dot(antenna.itrf_m, antenna.itrf_m) * dot(centre_m, centre_m));
    return dot(antenna.itrf_m, centre_m) < lengths * std::cos(largest_tilt_rad);
  });
}

}  // namespace fringekit::detail
