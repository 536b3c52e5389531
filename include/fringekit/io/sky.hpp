#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fringekit/model/sky.hpp"

namespace fringekit {

/// DP3 and OSKAR read the same lists, but differ over polarisation and over what is a Gaussian. See docs/skies.md.
enum class SkyDialect { makesourcedb, oskar };

enum class MapCoordinates { equatorial, galactic };

/// How a cube gives a flux between its planes. A spline has no value beyond them.
enum class MapInterpolation { spline, nearest };

/// What FITS images and HEALPix maps leave open. A header that contradicts one of the first three is refused.
struct MapOptions {
  std::optional<std::string> unit = {};  ///< Such as K or Jy/pixel.
  /// One for the whole map, or one for each column of a HEALPix table.
  std::vector<double> frequency_hz = {};
  std::optional<MapCoordinates> coordinates = {};
  /// Of the flux, for a map in Jy that has one frequency. Without it the spectrum is flat.
  std::optional<double> spectral_index = {};
  /// Of the brightness temperature, for a map in kelvin that has one frequency. Such a map needs it.
  std::optional<double> temperature_index = {};
  std::optional<MapInterpolation> interpolation = {};  ///< A spline if it is not given.

  bool operator==(const MapOptions&) const = default;
};

struct SkyOptions {
  SkyCuts cuts;
  std::optional<bool> north_at_source;     ///< Overrides what the files say of their position angles.
  std::optional<SkyDialect> dialect = {};  ///< Overrides what the names in a format line say.
  /// Where the telescope looks. Positions without a unit are refused if only another unit would put them near it.
  std::optional<Direction> field_centre = {};
  /// Gives the files the meaning that they had in release 297ac54, so that a run which it began ends with one model.
  bool as_first_release = false;
  MapOptions maps = {};
  /// The lowest and the highest frequency that will be observed. A cube that cannot give both is refused at once.
  std::optional<std::pair<double, double>> band_hz = {};
  /// If not empty, only the sources of these patches are kept, as by `select_patches`.
  std::vector<std::string> patches = {};
};

/// Reads a sky in any format that docs/skies.md lists, which is told from the content.
/// Throws InputError, naming the place, for anything that is malformed or that cannot be modelled.
Sky read_sky(const std::filesystem::path& path);

/// The sources of several files, in order. Throws InputError if two of the files hold the same source.
Sky read_skies(const std::vector<std::filesystem::path>& paths, const SkyOptions& options = {});

/// The same, but the sources are in `Sky::arrays`, where they take a sixth of the memory. Use it for a large sky.
Sky read_sky_arrays(const std::vector<std::filesystem::path>& paths, const SkyOptions& options = {});

}  // namespace fringekit
