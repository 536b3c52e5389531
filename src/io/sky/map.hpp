#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fringekit/core/error.hpp"
#include "fringekit/io/sky.hpp"
#include "io/fits/fits_file.hpp"
#include "io/sky/frames.hpp"
#include "io/sky/map_unit.hpp"

// A map is a FITS image, a FITS cube or a HEALPix table. Each format describes its file as a `SkyMap`, and
// `sources_of` makes a point source of each pixel that is not 0 or blank.

namespace fringekit::detail::sky {

/// One Stokes parameter at one frequency.
struct MapPlane {
  std::filesystem::path path;
  int stokes = 0;           ///< 0 to 3 for I, Q, U and V.
  double frequency_hz = 0;  ///< 0 if it is not stated.
  double bandwidth_hz = 0;
  std::string unit_text;
  std::optional<MapUnit> unit;  ///< Empty if the header has none that can be used.
  double beam_sr = 0;           ///< The area of the restoring beam, if there is one.
  bool is_negated = false;      ///< It holds U with the cosmologists' sign.
  /// Gives a run of pixels, which is whole rows, with NaN for a blank.
  std::function<std::vector<double>(std::int64_t first, std::int64_t count)> read;
};

/// Where the pixels lie. They count from 0, in the order of the file.
struct MapPixels {
  bool is_healpix = false;
  std::int64_t count = 0;
  std::int64_t row = 1;        ///< How many make a row of an image.
  std::optional<Frame> frame;  ///< Empty if it is not stated.
  /// In that frame. Throws InputError for a pixel that is not on the sphere.
  std::function<Direction(std::int64_t)> direction;
  std::function<double(std::int64_t)> solid_angle_sr;
  /// The area of each pixel in the (l, m) plane of a SIN image, where an imager's beam is the same everywhere.
  std::optional<double> projected_sr;
  /// Two maps have the same pixels if they have the same of these.
  std::vector<double> landmarks;
};

struct SkyMap {
  MapPixels pixels;
  std::vector<MapPlane> planes;
  std::vector<std::string> warnings = {};  ///< To be given when the pixels are read.
};

/// A map cannot be read without one of the `MapOptions`. The message names the key and the flag that give it.
class MissingMapOption : public InputError {
 public:
  /// `key` is that of the table [sky].
  MissingMapOption(const std::filesystem::path& path, std::string_view problem, std::string_view key);
  const char* key() const { return key_.what(); }

 private:
  std::runtime_error key_;  // Unlike a string, it is copied without throwing.
};

// The formats. Opening a map reads its header.

bool is_image_map(const std::filesystem::path& path);
SkyMap open_image_map(const std::filesystem::path& path);
/// The area of the restoring beam that the keywords or AIPS's history give, or 0.
double header_beam_sr(const FitsArray& fits);

bool is_healpix_map(const std::filesystem::path& path);
/// `frequency_hz` says what the columns are, if it has one for each.
SkyMap open_healpix_map(const std::filesystem::path& path, const std::vector<double>& frequency_hz);
/// The first column alone, whatever its name.
SkyMap open_first_healpix_column(const std::filesystem::path& path);

/// The map must have its frame, and each plane its unit and the frequency that it needs. `flux_index` gives the
/// spectral index of a plane that is the only one of its Stokes parameter.
Sky sources_of(const SkyMap& map, const std::function<double(const MapPlane&)>& flux_index, const SkyOptions& options);

}  // namespace fringekit::detail::sky
