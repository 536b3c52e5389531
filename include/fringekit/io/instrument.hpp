#pragma once

#include <filesystem>

#include "fringekit/model/observation.hpp"
#include "fringekit/model/telescope.hpp"

// Tables with something for each antenna. docs/instrument-files.md describes them. A fault in one is an InputError.

namespace fringekit {

/// Reads `gain_xpol`, `gain_ypol` and `freq (Hz)` from an HDF5 file, as in OSKAR's gain_model.h5.
GainTable read_gain_table(const std::filesystem::path& path, const Telescope& telescope);

/// Reads rows of a frequency and SEFDs. The seed is left at 0.
Noise read_sefd_table(const std::filesystem::path& path, const Telescope& telescope);

}  // namespace fringekit
