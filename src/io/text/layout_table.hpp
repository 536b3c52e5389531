#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "fringekit/model/telescope.hpp"

namespace fringekit::detail {

/// What a layout's header and the size of its numbers say of its coordinates.
enum class LayoutFrame {
  itrf,
  east_north_up,
  xyz_offsets,      ///< Named x, y and z, which some files use for Earth-centred axes and some for local ones.
  unnamed_offsets,  ///< Three columns and no header.
};

/// A layout as it is written, before it is given a site.
struct LayoutTable {
  LayoutFrame frame = LayoutFrame::itrf;
  std::vector<Antenna> antennas;    ///< One or more. Their `itrf_m` holds the table's coordinates, in `frame`.
  std::vector<std::int64_t> lines;  ///< Of each antenna.
};

LayoutTable read_layout_table(const std::filesystem::path& path);

}  // namespace fringekit::detail
