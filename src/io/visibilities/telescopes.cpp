#include "io/visibilities/telescopes.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "astro/mount.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

struct KnownTelescope {
  std::string_view name;
  Mount mount;
  bool x_east = false;
  bool stares = false;
};

// All but the last are those of pyuvdata 3.2.
constexpr KnownTelescope known_telescopes[] = {
    {"ata", Mount::alt_azimuth, true},   {"hera", Mount::fixed, false, true},
    {"mwa", Mount::fixed, true},         {"ovro-lwa", Mount::fixed, true, true},
    {"paper", Mount::fixed, true, true}, {"sma", Mount::nasmyth_left},
    {"sza", Mount::nasmyth_left, true},  {"lofar", Mount::fixed}};

KnownTelescope find_telescope(const std::string& name) {
  const std::string word = lower_case(trim(name));
  const auto* const found = std::ranges::find(known_telescopes, std::string_view(word), &KnownTelescope::name);
  return found != std::end(known_telescopes) ? *found : KnownTelescope{"", Mount::unknown};
}

}  // namespace

bool has_x_east(const std::string& telescope) { return find_telescope(telescope).x_east; }

bool take_mounts(const std::vector<std::string>& names, FileOrigin origin, Mount unnamed, Telescope& telescope) {
  const KnownTelescope known = find_telescope(telescope.name);
  bool all_x_y = true, all_called_fixed = true;
  for (std::size_t k = 0; k < names.size(); ++k) {
    Antenna& antenna = telescope.antennas[k];
    const std::string word = lower_case(trim(names[k]));
    antenna.mount = word.empty() ? known.mount : find_mount(word);
    if (word.empty() && known.name.empty()) antenna.mount = unnamed;
    all_x_y = all_x_y && (antenna.mount == Mount::x_y || !is_placed(antenna.itrf_m));
    all_called_fixed = all_called_fixed && (word == "fixed" || !is_placed(antenna.itrf_m));
  }
  if (origin == FileOrigin::fringekit) return false;
  // Arrays of dipoles are written as X-Y, as LOFAR is, or even as ALT-AZ. Dishes on X-Y mounts work only among others.
  if (all_x_y || known.mount == Mount::fixed) {
    for (Antenna& antenna : telescope.antennas) antenna.mount = Mount::fixed;
  }
  // pyuvdata calls a steered array "phased", but keeps the FIXED that OSKAR writes for one.
  const bool is_oskars = lower_case(telescope.name).starts_with("oskar");
  return known.name.empty() ? origin == FileOrigin::pyuvdata && all_called_fixed && !is_oskars : known.stares;
}

Vector3 mean_position(const std::vector<Antenna>& antennas) {
  Vector3 sum{};
  double placed = 0;
  for (const Antenna& antenna : antennas) {
    placed += is_placed(antenna.itrf_m) ? 1 : 0;
    for (int axis = 0; axis < 3; ++axis) sum[axis] += antenna.itrf_m[axis];
  }
  for (double& part : sum) part /= std::max(placed, 1.0);
  return sum;
}

void lift_centre(Telescope& telescope) {
  constexpr double far_from_surface_m = 10e3;
  const auto on_surface = [](const Vector3& itrf_m) {
    return std::abs(to_geodetic(itrf_m).height_m) < far_from_surface_m;
  };
  // Positions that are made up, or are mere offsets, give no site.
  if (on_surface(telescope.centre_itrf_m) || std::ranges::none_of(telescope.antennas, on_surface, &Antenna::itrf_m))
    return;
  const Vector3& stated_m = telescope.centre_itrf_m;
  const bool at_earths_centre = std::sqrt(dot(stated_m, stated_m)) < 10 * far_from_surface_m;
  Geodetic site = to_geodetic(at_earths_centre ? mean_position(telescope.antennas) : stated_m);
  site.height_m = 0;
  telescope.centre_itrf_m = to_itrf(site);
}

}  // namespace fringekit::detail
