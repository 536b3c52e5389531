#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fringekit/core/error.hpp"
#include "fringekit/io/beam.hpp"
#include "fringekit/io/describe.hpp"
#include "fringekit/io/solutions.hpp"
#include "io/describe/description.hpp"
#include "io/files/crash_report.hpp"
#include "io/files/staged_file.hpp"
#include "io/fits/fits_file.hpp"
#include "io/hdf5/file.hpp"
#include "io/sky/formats.hpp"
#include "io/sky/map_files.hpp"
#include "io/text/text_file.hpp"
#include "io/visibilities/visibility_file.hpp"

namespace fringekit::detail::describe {
namespace {

Json describe_fits(const std::filesystem::path& path, Picture& picture) {
  const FitsArray file(path);
  if (!file.text("NORMSTD").empty() || file.text("BTYPE") == "efield") return describe_beam(read_beamfits(path));
  const bool in_dish_frame = trim(file.text("CTYPE1"), "-pxylm").empty() && !file.text("CTYPE1").empty();
  if (in_dish_frame) return describe_fits_cube(path);
  if (sky::is_map(path)) return describe_map(path, picture);
  if (is_sky(path)) return describe_sky(path, picture);
  file.refuse("is FITS, but not a catalogue or a map; expected a sky, a layout, an HDF5 beam cube or UVH5");
}

Json describe_hdf5(const std::filesystem::path& path, Picture& picture) {
  const auto has = [&](const char* name) {
    const CrashReport report(path);
    return hdf5::File::open(path).has(name);
  };
  if (has("gain_xpol")) return describe_gains(path);
  if (has("Data/visdata")) return describe_visibilities(path, picture);
  if (has("Data/stokes")) return describe_sky(path, picture);
  if (has("beam") || has("in/beam")) return describe_beam(read_beam_cube(path));
  throw InputError(fmt::format(
      "{}: is HDF5, but has neither the Data/visdata of UVH5, the Data/stokes of skyh5, the tables of an H5parm nor "
      "the 'beam' of a beam cube",
      path.string()));
}

/// Chooses the reader by the file's content.
Json describe_any(const std::filesystem::path& path, Picture& picture) {
  if (path.extension() == ".toml" || path.extension() == ".ini") {
    throw InputError(
        fmt::format("{0}: is a configuration; check it with 'fringekit simulate {0} --dry-run'", path.string()));
  }
  if (std::error_code absent; is_regular_file(path, absent) && first_bytes(path, 4) == "\x89HDF" && is_h5parm(path)) {
    return describe_solutions(path);
  }
  refuse_other_formats(path);
  if (path.string().find("$(") != std::string::npos) return describe_fits_cube(path);
  if (is_measurement_set(path)) {
    return sky::is_casa_component_list(path) ? describe_sky(path, picture) : describe_visibilities(path, picture);
  }
  if (std::error_code absent; is_directory(path, absent)) return describe_telescope_folder(path, picture);

  std::string start = first_bytes(path, 1024);
  if (start.starts_with("SIMPLE  =")) return describe_fits(path, picture);
  // HDF5 may also start after a block of its user's own.
  if (start.starts_with("\x89HDF") || path.extension() == ".uvh5") return describe_hdf5(path, picture);
  std::erase_if(start, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  if (lower_case(start).find("hxsquint") != std::string::npos) return describe_beam(read_cosine_taper(path));
  // Nothing in a layout identifies it.
  return is_sky(path) ? describe_sky(path, picture) : describe_layout(path, picture);
}

std::string plain_text(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) return fmt::format("{:.10g}", value.get<double>());
  if (!value.is_array()) return value.dump();
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(plain_text(item));
  if (!value.front().is_number()) return fmt::format("{}", fmt::join(items, " "));
  return items[0] == items[1] ? items[0] : items[0] + " to " + items[1];
}

}  // namespace

}  // namespace fringekit::detail::describe

fringekit::FileDescription fringekit::describe_file(const std::filesystem::path& path,
                                                    const std::optional<std::filesystem::path>& png, bool overwrite) {
  using namespace detail::describe;
  Picture picture;
  std::optional<detail::StagedFile> staged;
  if (png) {
    staged.emplace(*png, overwrite);
    picture.title = weakly_canonical(path).filename().string();
  }
  const Json info = describe_any(path, picture);
  if (staged) {
    if (!picture.chart) {
      throw InputError(fmt::format("{}: --png draws a sky, a telescope or visibilities; 'fringekit beam' draws a beam",
                                   path.string()));
    }
    picture.chart->canvas().write_png(*staged);
    staged->commit();
  }
  FileDescription description{"", info.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"};
  for (const auto& item : info.items()) {
    if (!item.value().is_null()) description.text += fmt::format("{:<24}{}\n", item.key(), plain_text(item.value()));
  }
  return description;
}
