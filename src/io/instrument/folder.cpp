#include "io/instrument/folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <cmath>

#include "fringekit/core/error.hpp"
#include "io/instrument/number_table.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_stations = 65536;
constexpr double max_offset_m = 3e6;
constexpr double max_height_m = 1e5;

const std::vector<NumberColumn> geodetic_columns{degrees_column("longitude", "longitude lon long"),
                                                 degrees_column("latitude", "latitude lat"),
                                                 length_column("height", "height altitude alt elevation", 0)};

Geodetic to_place(const NumberTable& table, std::size_t row) {
  const auto values = table[row];
  if (std::abs(values[0]) > 360 || std::abs(values[1]) > 90 || std::abs(values[2]) > max_height_m) {
    table.fail(row, "is not on the Earth's surface; expected longitude and latitude in degrees, and height in metres");
  }
  if (!table.has_unit(1) && looks_like_radians(values[0], values[1])) {
    table.fail(row, "seems to be in radians; expected longitude and latitude in degrees");
  }
  return {values[0] * degree, values[1] * degree, values[2]};
}

Antenna station_at_offset(const NumberTable& table, std::size_t row, const Geodetic& site) {
  const auto values = table[row];
  if (std::hypot(values[0], values[1], values[2]) > max_offset_m) {
    table.fail(row, "is more than 3000 km from the site; Earth-centred positions belong in layout_ecef.txt");
  }
  Antenna station;
  station.itrf_m = enu_to_itrf(site, {values[0], values[1], values[2]});
  const auto [east, north, up] = tangent_axes(site.longitude_rad, site.latitude_rad);
  for (int k = 0; k < 3; ++k)
    station.position_error_m[k] = values[3] * east[k] + values[4] * north[k] + values[5] * up[k];
  return station;
}

Antenna station_at_itrf(const NumberTable& table, std::size_t row) {
  const auto values = table[row];
  Antenna station;
  station.itrf_m = {values[0], values[1], values[2]};
  station.position_error_m = {values[3], values[4], values[5]};
  if (!(std::abs(to_geodetic(station.itrf_m).height_m) <= max_height_m)) {
    table.fail(row, "is not near the Earth's surface; expected x, y and z in metres from the Earth's centre");
  }
  return station;
}

LayoutTable read_positions(const fs::path& file, const Geodetic& site) {
  const std::string name = lower_case(file.filename().string());
  const bool geodetic = name == "layout_wgs84.txt";
  const bool itrf = name == "layout_ecef.txt";
  const std::vector<NumberColumn> itrf_columns{length_column("x", "x"),
                                               length_column("y", "y"),
                                               length_column("z", "z"),
                                               length_column("x error", "xerror", 0),
                                               length_column("y error", "yerror", 0),
                                               length_column("z error", "zerror", 0)};
  const NumberTable table(file, geodetic ? geodetic_columns : itrf ? itrf_columns : offset_columns());
  if (table.rows() > max_stations) table.fail(fmt::format("has more than the limit of {} stations", max_stations));
  LayoutTable layout{geodetic || itrf ? LayoutFrame::itrf : LayoutFrame::east_north_up, {}, table.lines()};
  layout.antennas.resize(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Antenna& station = layout.antennas[row];
    if (geodetic) {
      station.itrf_m = to_itrf(to_place(table, row));
    } else {
      station = itrf ? station_at_itrf(table, row) : station_at_offset(table, row, site);
    }
    station.name = fmt::format("ant{:03}", row);
  }
  return layout;
}

void read_type_map(const fs::path& file, std::size_t types, std::vector<Antenna>& stations) {
  const NumberTable table(file, {{"type"}});
  table.require_rows(stations.size(), "station");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double type = table[row][0];
    if (type != std::floor(type) || type < 0 || type >= static_cast<double>(types)) {
      table.fail(row, fmt::format("the type is {}; expected the index of a subfolder, from 0 to {}", type, types - 1));
    }
    stations[row].type = static_cast<int>(type);
  }
}

void assign_types(const Folder& top, std::vector<Antenna>& stations) {
  const std::vector<fs::path>& children = top.children();
  if (const auto map = top.find({"station_type_map.txt"})) {
    return read_type_map(*map, std::max<std::size_t>(children.size(), 1), stations);
  }
  if (children.size() <= 1) return;
  if (children.size() != stations.size()) {
    throw InputError(
        fmt::format("{}: has {} subfolders for {} stations; expected one, one for each, or a station_type_map.txt",
                    top.path().string(), children.size(), stations.size()));
  }
  for (std::size_t k = 0; k < stations.size(); ++k) {
    stations[k].type = static_cast<int>(k);
    // Outputs hold ASCII names.
    const std::string name = children[k].filename().string();
    if (std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; })) stations[k].name = name;
  }
}

}  // namespace

Folder::Folder(const fs::path& path) : path_(path) {
  std::error_code failure;
  const fs::directory_iterator entries(path, failure);
  if (failure) throw InputError(fmt::format("{}: cannot be read as a folder: {}", path.string(), failure.message()));
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with('.')) continue;
    if (entry.is_directory(failure)) {
      children_.push_back(entry.path());
    } else if (const std::string lower = lower_case(name); lower == name || !files_.contains(lower)) {
      files_[lower] = entry.path();
    }
  }
  std::ranges::sort(children_);
}

std::optional<fs::path> Folder::find(std::initializer_list<const char*> names) const {
  std::optional<fs::path> first;
  for (const char* name : names) {
    const auto found = files_.find(name);
    if (found == files_.end()) continue;
    if (first) {
      warn(fmt::format("{}: is not read, because {} is", found->second.string(), first->filename().string()));
    } else {
      first = found->second;
    }
  }
  return first;
}

fs::path Folder::require(std::initializer_list<const char*> names) const {
  if (auto found = find(names)) return *found;
  throw InputError(fmt::format("{}: has no {}, which an OSKAR telescope folder needs here", path_.string(),
                               fmt::join(names, " or ")));
}

std::vector<fs::path> Folder::match(std::initializer_list<const char*> patterns) const {
  std::vector<fs::path> matches;
  for (const auto& entry : files_) {
    const auto fits = [&](const char* pattern) {
      return fnmatch(pattern, entry.second.filename().c_str(), 0) == 0 || fnmatch(pattern, entry.first.c_str(), 0) == 0;
    };
    if (std::ranges::any_of(patterns, fits)) matches.push_back(entry.second);
  }
  return matches;
}

void Folder::refuse_any(std::initializer_list<const char*> patterns, std::string_view what) const {
  if (const auto files = match(patterns); !files.empty()) {
    throw InputError(
        fmt::format("{}: would change the result, but fringekit does not support {}", files[0].string(), what));
  }
}

void Folder::warn_of_any(std::initializer_list<const char*> patterns) const {
  if (const auto files = match(patterns); !files.empty()) {
    warn(fmt::format("{}: has no effect at this level of the folder, as in OSKAR", files[0].string()));
  }
}

std::vector<fs::path> layout_files(const fs::path& path) {
  if (!is_directory(path)) return {path};
  return Folder(path).match({"position.txt", "layout*.txt", "station_type_map.txt"});
}

Geodetic read_site(const Folder& top) {
  const NumberTable table(top.require({"position.txt"}), geodetic_columns);
  if (table.rows() > 1) table.fail(1, "is a second position; expected one row, for the whole array");
  return to_place(table, 0);
}

FolderLayout read_folder_layout(const Folder& top) {
  FolderLayout layout;
  layout.site = read_site(top);
  layout.file = top.require({"layout.txt", "layout_enu.txt", "layout_ecef.txt", "layout_wgs84.txt"});
  layout.table = read_positions(layout.file, layout.site);
  assign_types(top, layout.table.antennas);
  top.refuse_any({"cable_length_error.txt", "cable_length_error_[xy].txt"}, "cable errors of whole stations");
  for (const fs::path& child : top.children()) Folder(child).refuse_permitted_beams();
  return layout;
}

}  // namespace fringekit::detail
