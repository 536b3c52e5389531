#pragma once

#include <filesystem>

namespace fringekit::detail {

enum class InstrumentFile { telescope_folder, fits_cube, beamfits, cosine_taper, gain_table, none };

/// Which of this folder's readers the content calls for. Throws InputError if it is a file that cannot be read.
InstrumentFile instrument_file_kind(const std::filesystem::path& path);

/// Whether the files of a FITS cube's pattern are named rr, and not xx.
bool names_circular_cube(const std::filesystem::path& pattern);

/// What a gain table's shape says, up to the limit of a layout.
std::size_t antennas_in_gain_table(const std::filesystem::path& path);

}  // namespace fringekit::detail
