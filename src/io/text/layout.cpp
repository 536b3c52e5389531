#include "fringekit/io/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/instrument/folder.hpp"
#include "io/text/layout_table.hpp"

namespace fringekit {
namespace {

using detail::LayoutFrame;
using detail::LayoutTable;

constexpr double max_plausible_height_m = 10e3;
constexpr double max_site_distance_m = 1000e3;

Vector3 difference(const Vector3& a, const Vector3& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }

Vector3 mean_position(const std::vector<Antenna>& antennas) {
  Vector3 mean{};
  for (const Antenna& antenna : antennas) {
    for (int k = 0; k < 3; ++k) mean[k] += antenna.itrf_m[k] / static_cast<double>(antennas.size());
  }
  return mean;
}

/// At the antennas' mean height, since the plain mean of a wide array is deep underground.
Vector3 middle_on_surface(const std::vector<Antenna>& antennas) {
  Geodetic middle = to_geodetic(mean_position(antennas));
  middle.height_m = 0;
  for (const Antenna& antenna : antennas) {
    middle.height_m += to_geodetic(antenna.itrf_m).height_m / static_cast<double>(antennas.size());
  }
  return to_itrf(middle);
}

/// Whether the spread along `up` is at most a tenth of the whole spread.
bool is_level(const std::vector<Antenna>& antennas, const Vector3& up) {
  const Vector3 mean = mean_position(antennas);
  double vertical = 0;
  double whole = 0;
  for (const Antenna& antenna : antennas) {
    const Vector3 offset = difference(antenna.itrf_m, mean);
    vertical += dot(offset, up) * dot(offset, up);
    whole += dot(offset, offset);
  }
  return vertical <= 0.01 * whole;
}

OffsetAxes offset_axes(const std::string& file, const LayoutTable& table, const Geodetic& site,
                       std::optional<OffsetAxes> stated) {
  if (table.frame == LayoutFrame::east_north_up) {
    if (stated == OffsetAxes::earth_centred) {
      throw InputError(fmt::format("{}: holds east and north, so its offsets cannot be Earth-centred", file));
    }
    return OffsetAxes::east_north_up;
  }
  if (stated) return *stated;
  const bool level_if_local = is_level(table.antennas, {0, 0, 1});
  const bool level_if_earth_centred = is_level(table.antennas, tangent_axes(site.longitude_rad, site.latitude_rad).z);
  const char* const remedy = R"(set offset_axes to "east_north_up" or "earth_centred")";
  if (table.frame == LayoutFrame::unnamed_offsets) {
    if (level_if_local || !level_if_earth_centred) return OffsetAxes::east_north_up;
    throw InputError(fmt::format(
        "{}: the array is level only if its offsets are along Earth-centred axes, not east, north and up; {}", file,
        remedy));
  }
  if (level_if_local == level_if_earth_centred) {
    throw InputError(
        fmt::format("{}: x, y and z may be east, north and up or lie along Earth-centred axes; check the site, and {}",
                    file, remedy));
  }
  detail::warn(fmt::format("{}: x, y and z are taken {}, since only then is the array level; to say which, {}", file,
                           level_if_local ? "as east, north and up" : "along Earth-centred axes", remedy));
  return level_if_local ? OffsetAxes::east_north_up : OffsetAxes::earth_centred;
}

void place_at_site(std::vector<Antenna>& antennas, const Geodetic& site, OffsetAxes axes) {
  const Vector3 origin = to_itrf(site);
  for (Antenna& antenna : antennas) {
    const auto [x, y, z] = antenna.itrf_m;
    antenna.itrf_m = axes == OffsetAxes::east_north_up ? enu_to_itrf(site, {x, y, z})
                                                       : Vector3{origin[0] + x, origin[1] + y, origin[2] + z};
  }
}

void check_site(const std::string& file, const Geodetic& site) {
  if (!(std::abs(site.longitude_rad) <= 2 * pi && std::abs(site.latitude_rad) <= pi / 2 &&
        std::abs(site.height_m) <= max_plausible_height_m)) {
    throw InputError(fmt::format("{}: the site ({} rad, {} rad, {} m) is not on the Earth's surface", file,
                                 site.longitude_rad, site.latitude_rad, site.height_m));
  }
}

void require_near_site(const std::string& file, const std::vector<Antenna>& antennas, const Geodetic& site) {
  const Vector3 origin = to_itrf(site);
  const auto is_near = [&](const Antenna& antenna) {
    const Vector3 offset = difference(antenna.itrf_m, origin);
    return std::sqrt(dot(offset, offset)) <= max_site_distance_m;
  };
  if (std::none_of(antennas.begin(), antennas.end(), is_near)) {
    throw InputError(fmt::format(
        "{}: holds ITRF positions, all more than {:g} km from the given site; correct the site or leave it out", file,
        max_site_distance_m / 1e3));
  }
}

void warn_of_heights(const std::string& file, const LayoutTable& table) {
  std::size_t worst = 0;
  double worst_height_m = 0;
  for (std::size_t k = 0; k < table.antennas.size(); ++k) {
    const double height_m = to_geodetic(table.antennas[k].itrf_m).height_m;
    if (std::abs(height_m) > std::abs(worst_height_m)) {
      worst = k;
      worst_height_m = height_m;
    }
  }
  if (std::abs(worst_height_m) > max_plausible_height_m) {
    detail::warn(fmt::format("{}, line {}: the antenna is at a height of {:.0f} km{}", file, table.lines[worst],
                             worst_height_m / 1e3,
                             table.frame == LayoutFrame::itrf ? "" : "; offsets do not follow the Earth's curve"));
  }
}

void warn_of_shared_position(const std::string& file, const LayoutTable& table) {
  std::map<Vector3, std::int64_t> line_of_position;
  for (std::size_t k = 0; k < table.antennas.size(); ++k) {
    const auto [earlier, is_new] = line_of_position.emplace(table.antennas[k].itrf_m, table.lines[k]);
    if (!is_new) {
      detail::warn(fmt::format("{}, line {}: the antenna is in the same place as that on line {}", file, table.lines[k],
                               earlier->second));
      return;
    }
  }
}

Telescope read_folder(const std::filesystem::path& path, const LayoutOptions& options) {
  if (options.site || options.offset_axes) {
    throw InputError(fmt::format("{}: is a telescope folder, which names its own site and axes", path.string()));
  }
  auto [file, site, table] = detail::read_folder_layout(detail::Folder(path));
  warn_of_heights(file.string(), table);
  warn_of_shared_position(file.string(), table);
  const std::string name = canonical(path).filename().string();
  return {name.ends_with(".tm") ? name.substr(0, name.size() - 3) : name, to_itrf(site), std::move(table.antennas)};
}

}  // namespace

Telescope read_layout(const std::filesystem::path& path, const LayoutOptions& options) {
  if (std::error_code absent; is_directory(path, absent)) return read_folder(path, options);
  const std::string file = path.string();
  LayoutTable table = detail::read_layout_table(path);
  if (options.site) check_site(file, *options.site);
  if (table.frame == LayoutFrame::itrf) {
    if (options.offset_axes)
      throw InputError(fmt::format("{}: holds ITRF positions, so offset_axes does not apply", file));
    if (options.site) require_near_site(file, table.antennas, *options.site);
  } else if (options.site) {
    place_at_site(table.antennas, *options.site, offset_axes(file, table, *options.site, options.offset_axes));
  } else {
    throw InputError(fmt::format(
        "{}: holds offsets, not ITRF positions, and so needs a site: give longitude_deg, latitude_deg and height_m",
        file));
  }
  warn_of_heights(file, table);
  warn_of_shared_position(file, table);
  const Vector3 centre = options.site ? to_itrf(*options.site) : middle_on_surface(table.antennas);
  // Without both endings of a name such as meerkat.itrf.txt.
  return {path.stem().stem().string(), centre, std::move(table.antennas)};
}

}  // namespace fringekit
