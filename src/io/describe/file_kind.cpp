#include "io/describe/file_kind.hpp"

#include <fmt/format.h>

#include <string>

#include "fringekit/core/error.hpp"
#include "io/files/crash_report.hpp"
#include "io/hdf5/file.hpp"
#include "io/sky/formats.hpp"
#include "io/text/text_file.hpp"
#include "io/visibilities/visibility_file.hpp"

namespace fringekit::detail {

FileKind file_kind(const std::filesystem::path& path) {
  if (sky::is_casa_component_list(path)) return FileKind::sky;
  if (is_measurement_set(path)) return FileKind::visibilities;
  std::string start(9, '\0');
  open_input(path).read(start.data(), std::ssize(start));
  if (start == "SIMPLE  =") {
    if (is_sky(path)) return FileKind::sky;
    throw InputError(fmt::format(
        "{}: is FITS, but not a catalogue; expected a sky, a layout, an HDF5 beam cube or UVH5", path.string()));
  }
  // HDF5 may also start after a block of its user's own.
  if (!start.starts_with("\x89HDF") && path.extension() != ".uvh5")
    return is_sky(path) ? FileKind::sky : FileKind::other;
  const CrashReport report(path);
  const hdf5::File file = hdf5::File::open(path);
  if (file.has("Data/visdata")) return FileKind::visibilities;
  if (file.has("Data/stokes")) return FileKind::sky;
  if (file.has("beam") || file.has("in/beam")) return FileKind::beam;
  file.refuse(
      "is HDF5, but has neither the Data/visdata of UVH5, the Data/stokes of skyh5 nor the 'beam' of a beam cube");
}

}  // namespace fringekit::detail
