#pragma once

#include <filesystem>

#include "fringekit/model/sky.hpp"
#include "io/sky/map_unit.hpp"

namespace fringekit::detail::sky {

/// OSKAR's settings under sky/fits_image or sky/healpix_fits.
struct OskarMapOptions {
  MapUnit default_unit;
  bool overrides_unit = false;
  double frequency_hz = 0;    ///< For a map that states none, as a HEALPix map never does.
  double spectral_index = 0;  ///< Of the flux, whatever the unit.
  /// Pixels below either limit are dropped. Both are in the file's unit, and compare values with their signs.
  double min_peak_fraction = 0;
  double min_value = 0;
};

/// The first plane of an image or the first column of a HEALPix table, as OSKAR understands it. See docs/oskar.md.
Sky read_oskar_map(const std::filesystem::path& path, const OskarMapOptions& options);

}  // namespace fringekit::detail::sky
