#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fringekit/model/beam.hpp"

// docs/instrument-files.md describes these files. Each reader throws InputError, naming the place, for what is
// malformed, and for what would change the beam but cannot be modelled.

namespace fringekit {

/// Reads `beam`, `beam_lm_extents` and `beam_freq_map` from the root of an HDF5 file, or from its group `in`.
TabulatedBeam read_beam_cube(const std::filesystem::path& path);

struct FitsCubeOptions {
  /// An axis's type or number, such as "X" or "2", with a minus sign to reverse it. If empty, the header decides.
  std::string l_axis;
  std::string m_axis;
  bool circular_feeds = false;  ///< The correlations are named rr, rl, lr and ll.
};

/// Reads a real and an imaginary FITS file for each correlation, named by a pattern such as beam_$(corr)_$(reim).fits.
TabulatedBeam read_fits_cube(const std::filesystem::path& pattern, const FitsCubeOptions& options = {});

/// The files that `read_fits_cube` reads.
std::vector<std::filesystem::path> fits_cube_files(const std::filesystem::path& pattern,
                                                   const FitsCubeOptions& options);

/// Reads an E-field beam on azimuth and zenith angle, as pyuvdata writes it.
FieldBeam read_beamfits(const std::filesystem::path& path);

/// Reads a table in katbeam's form. Its H and V are the first and second feeds, and its x and y are l and m.
CosineTaperBeam read_cosine_taper(const std::filesystem::path& path);

struct StationOptions {
  bool skip_numerical_patterns = false;  ///< Files of element patterns are passed over.
  int highest_degree = 0;                ///< Of the spherical waves that are kept; 0 keeps all.
};

/// Reads an OSKAR station folder with its tiles, or one layout file.
StationLayout read_station(const std::filesystem::path& path, const StationOptions& options = {});

/// Reads the stations of an OSKAR telescope folder, by the `Antenna::type` that `read_layout` gives.
std::vector<StationLayout> read_stations(const std::filesystem::path& telescope, const StationOptions& options = {});

/// Reads OSKAR's pointing file as a `Simulation::steering` for so many stations.
std::vector<std::vector<Steering>> read_pointing_file(const std::filesystem::path& path, std::int64_t stations);

namespace detail {

/// Whether the files of a FITS cube's pattern are named rr, and not xx.
bool names_circular_cube(const std::filesystem::path& pattern);

}  // namespace detail

}  // namespace fringekit
