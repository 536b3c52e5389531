#include <set>

#include "io/describe/description.hpp"
#include "io/sky/map_files.hpp"

namespace fringekit::detail::describe {

Json describe_map(const std::filesystem::path& path, Picture& picture) {
  Json info;
  info["kind"] = "sky";
  try {
    const sky::SkyMap map = sky::open_map(path, {});
    Span frequency_hz;
    std::set<char> stokes;
    for (const sky::MapPlane& plane : map.planes) {
      if (plane.frequency_hz > 0) frequency_hz.add(plane.frequency_hz);
      stokes.insert("IQUV"[plane.stokes]);
    }
    info["map"] = map.pixels.is_healpix ? "healpix" : "image";
    info["pixels"] = map.pixels.count;
    if (const auto& frame = map.pixels.frame) {
      info["coordinates"] = frame->kind == sky::Frame::Kind::galactic ? "galactic" : "equatorial";
    }
    if (const std::string& unit = map.planes.front().unit_text; !unit.empty()) info["unit"] = unit;
    info["planes"] = map.planes.size();
    info["stokes"] = std::string(stokes.begin(), stokes.end());
    info["frequency_hz"] = frequency_hz.json();
    // The fluxes are described at the map's own frequency, where its spectrum makes no difference.
    SkyOptions options;
    options.maps.temperature_index = 0;
    info.update(describe_sky(sky::read_map({path}, options), picture));
  } catch (const sky::MissingMapOption& missing) {
    if (picture.title) throw;
    info["needs"] = missing.key();
  }
  return info;
}

}  // namespace fringekit::detail::describe
