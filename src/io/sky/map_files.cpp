// Completes the headers of maps with the options, and joins the files that hold the planes of one cube.

#include "io/sky/map_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "io/fits/image_planes.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

namespace fringekit::detail::sky {
namespace {

namespace fs = std::filesystem;
using Planes = std::vector<MapPlane>;

/// Returns "sky.map_frequency_hz or --map-frequency" for "map_frequency_hz".
std::string key_and_flag(std::string_view key) {
  std::string flag(key.ends_with("_hz") ? key.substr(0, key.size() - 3) : key);
  std::ranges::replace(flag, '_', '-');
  return fmt::format("sky.{} or --{}", key, flag);
}

[[noreturn]] void refuse_contradiction(const fs::path& path, std::string_view stated, std::string_view key) {
  throw InputError(fmt::format("{}: is {} by its header, which {} contradicts; leave that out, or correct the header",
                               path.string(), stated, key_and_flag(key)));
}

void settle_frame(const fs::path& path, MapPixels& pixels, const MapOptions& options) {
  if (!options.coordinates) {
    if (pixels.frame) return;
    throw MissingMapOption(path, "has no COORDSYS, so it may be equatorial or galactic", "map_coordinates");
  }
  const bool is_galactic = options.coordinates == MapCoordinates::galactic;
  if (!pixels.frame) pixels.frame = Frame{is_galactic ? Frame::Kind::galactic : Frame::Kind::icrs};
  if ((pixels.frame->kind == Frame::Kind::galactic) != is_galactic) {
    refuse_contradiction(path, is_galactic ? "equatorial" : "Galactic", "map_coordinates");
  }
}

void settle_unit(MapPlane& plane, const MapOptions& options) {
  if (options.unit) {
    const std::optional<MapUnit> given = parse_map_unit(*options.unit);
    if (!given) {
      throw InputError(
          fmt::format("{} is {}; expected {}", key_and_flag("map_unit"), excerpt(*options.unit), map_unit_examples));
    }
    if (plane.unit && plane.unit != given) refuse_contradiction(plane.path, "in " + plane.unit_text, "map_unit");
    plane.unit = given;
  }
  const std::optional<MapUnit> unit = plane.unit ? plane.unit : parse_map_unit(plane.unit_text);
  if (unit && unit->kind == MapUnit::Kind::jy_per_beam && plane.beam_sr == 0) {
    throw MissingMapOption(plane.path, "is in Jy/beam, but has no BMAJ and BMIN; add them, unless it has another unit",
                           "map_unit");
  }
  if (plane.unit) return;
  const std::string stated = plane.unit_text.empty() ? "no unit" : fmt::format("the unit {}", excerpt(plane.unit_text));
  throw MissingMapOption(plane.path, fmt::format("has {}; expected {}", stated, map_unit_examples), "map_unit");
}

void settle_frequency(MapPlane& plane, const MapOptions& options) {
  const std::vector<double>& given = options.frequency_hz;
  if (plane.frequency_hz == 0 && given.size() == 1) plane.frequency_hz = given.front();
  const auto is_same = [&](double hz) { return std::abs(hz - plane.frequency_hz) <= 1e-6 * hz; };
  if (!given.empty() && std::ranges::none_of(given, is_same)) {
    if (plane.frequency_hz > 0) {
      refuse_contradiction(plane.path, fmt::format("at {} MHz", plane.frequency_hz / 1e6), "map_frequency_hz");
    }
    throw InputError(fmt::format("{}: has not one column for each of the {} frequencies of {}", plane.path.string(),
                                 given.size(), key_and_flag("map_frequency_hz")));
  }
  if (plane.frequency_hz == 0 && (plane.unit->is_temperature() || options.spectral_index.value_or(0) != 0)) {
    const char* const need = plane.unit->is_temperature() ? "a temperature" : "a spectral index";
    throw MissingMapOption(plane.path, fmt::format("states no frequency, which {} needs", need), "map_frequency_hz");
  }
}

SkyMap open_settled(const fs::path& path, const MapOptions& options) {
  SkyMap map = open_map(path, options);
  settle_frame(path, map.pixels, options);
  for (MapPlane& plane : map.planes) {
    settle_unit(plane, options);
    settle_frequency(plane, options);
  }
  return map;
}

const std::optional<double>& index_option(const MapPlane& plane, const MapOptions& options) {
  return plane.unit->is_temperature() ? options.temperature_index : options.spectral_index;
}

/// Tools differ over whether a map in kelvin is flat in temperature or in flux, and a real sky is neither.
double flux_index(const MapPlane& plane, const MapOptions& options) {
  if (!plane.unit->is_temperature()) return options.spectral_index.value_or(0);
  if (options.temperature_index) return *options.temperature_index + 2;
  throw MissingMapOption(plane.path,
                         "is in kelvin at one frequency, so it needs the spectral index of its temperature, such as "
                         "-2.55 for synchrotron emission or -2 for a flat flux",
                         "map_temperature_index");
}

std::set<double> frequencies_of(const Planes& planes, std::optional<int> stokes = {}) {
  std::set<double> frequency_hz;
  for (const MapPlane& plane : planes) {
    if (plane.stokes == stokes.value_or(plane.stokes)) frequency_hz.insert(plane.frequency_hz);
  }
  return frequency_hz;
}

/// A spline has no value beyond its planes. The margin of 1 Hz is `flux_at`'s.
void require_band(const Planes& planes, const SkyOptions& options) {
  if (!options.band_hz || options.maps.interpolation == MapInterpolation::nearest) return;
  const auto [low_hz, high_hz] = *options.band_hz;
  for (int stokes = 0; stokes < 4; ++stokes) {
    const std::set<double> hz = frequencies_of(planes, stokes);
    if (hz.size() < 2 || (low_hz >= *hz.begin() - 1 && high_hz <= *hz.rbegin() + 1)) continue;
    throw InputError(fmt::format(
        "{}: its planes run from {} to {} MHz, but the channels from {} to {} MHz; give the missing planes, or set {} "
        "to nearest",
        planes.front().path.string(), *hz.begin() / 1e6, *hz.rbegin() / 1e6, low_hz / 1e6, high_hz / 1e6,
        key_and_flag("map_interpolation")));
  }
}

/// What decides whether a map joins others. It keeps no file open, since a cube may come in thousands.
struct MapFile {
  std::size_t number;  ///< In the list of all files.
  Frame frame;
  std::vector<double> landmarks;
  Planes planes;
  bool has_index;  ///< It has one frequency, and the options give it a spectrum.
};

bool are_alike(const MapFile& a, const MapFile& b) {
  const auto is_near = [](double x, double y) { return std::abs(x - y) < 1e-11; };
  return a.frame == b.frame && a.has_index == b.has_index && std::ranges::equal(a.landmarks, b.landmarks, is_near);
}

/// Whether two of the files reach over the same frequency of a Stokes parameter.
bool overlap(const std::vector<MapFile>& files) {
  for (int stokes = 0; stokes < 4; ++stokes) {
    std::vector<std::pair<double, double>> bands;
    for (const MapFile& file : files) {
      const std::set<double> hz = frequencies_of(file.planes, stokes);
      if (!hz.empty()) bands.emplace_back(*hz.begin(), *hz.rbegin());
    }
    std::ranges::sort(bands);
    const auto meets = [](const auto& low, const auto& high) { return low.second >= high.first; };
    if (std::ranges::adjacent_find(bands, meets) != bands.end()) return true;
  }
  return false;
}

/// Maps with the same pixels are either planes of one cube, or parts of the sky that add up, such as a signal and its
/// foreground. Only the second kind overlap in frequency.
bool are_one_cube(const std::vector<MapFile>& files) {
  std::set<double> all_hz;
  bool has_cube = false;
  for (const MapFile& file : files) {
    std::set<double> hz = frequencies_of(file.planes);
    has_cube = has_cube || hz.size() > 1;
    all_hz.merge(hz);
  }
  // If such single planes overlap too, that is a slip, which is refused when they are read.
  const bool is_series = !has_cube && all_hz.size() > 1;
  if (is_series && files.front().has_index) {
    const MapPlane& plane = files.front().planes.front();
    throw InputError(fmt::format(
        "{}: other maps have its pixels at other frequencies, so together they are a cube with a spectrum of its own; "
        "leave out {}",
        plane.path.string(),
        key_and_flag(plane.unit->is_temperature() ? "map_temperature_index" : "map_spectral_index")));
  }
  return is_series || !overlap(files);
}

}  // namespace

MissingMapOption::MissingMapOption(const fs::path& path, std::string_view problem, std::string_view key)
    : InputError(fmt::format("{}: {}. Set {}", path.string(), problem, key_and_flag(key))),
      key_(fmt::format("sky.{}", key)) {}

bool is_map(const fs::path& path) {
  std::error_code absent;
  return is_regular_file(path, absent) && first_bytes(path, 9) == "SIMPLE  =" &&
         (is_image_map(path) || is_healpix_map(path));
}

SkyMap open_map(const fs::path& path, const MapOptions& options) {
  return is_healpix_map(path) ? open_healpix_map(path, options.frequency_hz) : open_image_map(path);
}

std::vector<Files> group_map_files(const Files& paths, const MapOptions& options) {
  std::vector<Files> groups;
  std::vector<std::vector<MapFile>> kinds;
  for (const fs::path& path : paths) {
    groups.push_back({path});
    if (!is_map(path)) continue;
    const SkyMap map = open_settled(path, options);
    const bool has_index = frequencies_of(map.planes).size() == 1 && index_option(map.planes.front(), options);
    MapFile file{groups.size() - 1, *map.pixels.frame, map.pixels.landmarks, map.planes, has_index};
    const auto kind = std::ranges::find_if(kinds, [&](const auto& files) { return are_alike(files.front(), file); });
    (kind == kinds.end() ? kinds.emplace_back() : *kind).push_back(std::move(file));
  }
  if (kinds.empty() && !paths.empty() && options != MapOptions{}) {
    warn("the settings for maps are not used, because no sky is a FITS image or a HEALPix table in FITS");
  }
  for (const std::vector<MapFile>& files : kinds) {
    if (!are_one_cube(files)) continue;
    for (std::size_t k = 1; k < files.size(); ++k) {
      groups[files.front().number].push_back(paths[files[k].number]);
      groups[files[k].number].clear();
    }
  }
  std::erase(groups, Files{});
  return groups;
}

Sky read_map(const Files& paths, const SkyOptions& options) {
  SkyMap map = open_settled(paths.front(), options.maps);
  for (std::size_t k = 1; k < paths.size(); ++k) {
    std::ranges::move(open_settled(paths[k], options.maps).planes, std::back_inserter(map.planes));
  }
  std::vector<ModelPlane> labels;
  labels.reserve(map.planes.size());
  for (const MapPlane& plane : map.planes) {
    labels.push_back({plane.path.string(), plane.stokes, plane.frequency_hz, {}, plane.bandwidth_hz});
  }
  refuse_overlaps(labels);
  require_band(map.planes, options);
  for (const std::string& warning : map.warnings) warn(warning);
  return sources_of(
      map, [&](const MapPlane& plane) { return flux_index(plane, options.maps); }, options);
}

}  // namespace fringekit::detail::sky
