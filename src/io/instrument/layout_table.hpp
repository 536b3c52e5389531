#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "fringekit/astro/geodetic.hpp"
#include "fringekit/model/telescope.hpp"

namespace fringekit::detail {

/// What a layout's header and the size of its numbers say of its coordinates.
enum class LayoutFrame {
  itrf,
  east_north_up,
  xyz_offsets,      ///< Named x, y and z, which some files use for Earth-centred axes and some for local ones.
  unnamed_offsets,  ///< Three columns and no header.
};

/// A layout as it is written, before it is given a site. Longitudes and latitudes have become ITRF positions.
struct LayoutTable {
  LayoutFrame frame = LayoutFrame::itrf;
  std::vector<Antenna> antennas;    ///< One or more. Their `itrf_m` holds the table's coordinates, in `frame`.
  std::vector<std::int64_t> lines;  ///< Of each antenna.
  std::optional<Geodetic> site{};   ///< Where the file states one.
};

/// An antenna's type is its BeamID. With `earth_centred_offsets`, offsets may be as long as the Earth is wide.
LayoutTable read_layout_table(const std::filesystem::path& path, bool earth_centred_offsets = false,
                              Mount unnamed_mount = Mount::alt_azimuth);

inline bool is_itrf_radius(double radius_m) { return radius_m >= 6.25e6 && radius_m <= 6.48e6; }

/// Whether a longitude and a latitude that should be in degrees are evidently in radians. Taken as degrees, every such
/// pair is in the Atlantic, where only a made-up site with round numbers stands.
bool looks_like_radians(double longitude_deg, double latitude_deg);

/// Names go into the headers of outputs, where other programs expect ASCII. Throws BadText for any other.
std::string parse_name(std::string_view text);

}  // namespace fringekit::detail
