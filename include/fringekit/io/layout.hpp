#pragma once

#include <filesystem>
#include <optional>

#include "fringekit/astro/geodetic.hpp"
#include "fringekit/model/telescope.hpp"

namespace fringekit {

enum class OffsetAxes { east_north_up, earth_centred };

struct LayoutOptions {
  /// The origin of a table of offsets, and the telescope's centre. For ITRF positions the default is their middle.
  std::optional<Geodetic> site;
  /// For offsets whose header leaves the axes open.
  std::optional<OffsetAxes> offset_axes;
  /// The mount of the antennas for which the layout names none.
  Mount unnamed_mount = Mount::alt_azimuth;
};

/// Reads a table with one antenna a row: ITRF positions, longitudes and latitudes, or offsets from a site.
/// The telescope is named after the file, and an antenna's type is its BeamID if the table has that column.
/// Reads an OSKAR telescope folder too, which takes no options; an antenna's type is then its index in `read_stations`.
/// Throws InputError, naming the line and column, for anything that is malformed or has more than one reading.
Telescope read_layout(const std::filesystem::path& path, const LayoutOptions& options = {});

}  // namespace fringekit
