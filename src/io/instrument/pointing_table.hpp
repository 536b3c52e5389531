#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "fringekit/model/telescope.hpp"

namespace fringekit::detail {

/// Each antenna's offsets along l and m, in radians. Rows go to the antennas that they name, or else in order.
std::vector<std::array<double, 2>> read_pointing_table(const std::filesystem::path& path, const Telescope& telescope);

}  // namespace fringekit::detail
