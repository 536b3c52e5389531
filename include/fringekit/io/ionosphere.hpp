#pragma once

#include <filesystem>
#include <optional>

#include "fringekit/model/ionosphere.hpp"

namespace fringekit {

struct TecCubeOptions {
  std::optional<double> pixel_m{};     ///< If absent, the header's CDELT1.
  std::optional<double> interval_s{};  ///< If absent, the header's CDELT3.
  bool as_oskar = false;               ///< Takes those two for metres and seconds, and reads no other keyword.
};

/// Opens a FITS cube of the electron content along x, y and time. The file stays open, and its planes are read as they
/// are needed. Throws InputError for a header that does not describe such a cube.
TecCube read_tec_cube(const std::filesystem::path& path, const TecCubeOptions& options = {});

}  // namespace fringekit
