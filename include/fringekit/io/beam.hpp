#pragma once

#include <filesystem>

#include "fringekit/model/beam.hpp"

namespace fringekit {

/// Reads `beam`, `beam_lm_extents` and `beam_freq_map` from the root of an HDF5 file, or from its group `in`.
/// Throws InputError, naming the dataset, if one is missing, wrongly shaped or not finite.
TabulatedBeam read_beam_cube(const std::filesystem::path& path);

}  // namespace fringekit
