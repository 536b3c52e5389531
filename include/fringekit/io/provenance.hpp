#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "fringekit/model/sky.hpp"
#include "fringekit/model/visibilities.hpp"

// Checksums record what an output was made from, and tell whether a stopped run had the same inputs as a new one.

namespace fringekit {

struct Provenance {
  std::string checksums;  ///< This has a line for each file, as sha256sum prints it.
  std::string identity;   ///< This changes with the settings and the files' contents, but not with the files' paths.
};

/// Takes the SHA-256 of each of `inputs` that is not a folder. `settings` is any text that holds the run's other
/// choices. Throws InputError if a file cannot be read.
Provenance provenance_of(std::string_view settings, const std::vector<std::filesystem::path>& inputs);

namespace detail {

/// Returns the digest in hexadecimal.
std::string sha256(std::string_view bytes);

/// A row's coordinates are its antennas, time and uvw. `samples` adds its visibilities, weights and flags.
enum class RowContent { coordinates, samples };

struct VisibilityChecksum {
  std::string sha256;
  std::string extent;  ///< This says in words what the checksum covers.
};

/// Covers the channels, correlations and phase centres, and evenly spaced rows that hold about `most_values` numbers.
/// That is all of a small file. To read all of a large one would take as long as the run.
VisibilityChecksum checksum_of(const std::vector<VisibilitySource*>& parts, RowContent content,
                               std::int64_t most_values = 1 << 20);

/// Returns `ColumnUpdate::model_aliases`: one for the contents of `model_files`, whose checksums are in `provenance`,
/// and one for the positions and fluxes in `sky`, which outlasts a change to a file's comments. Each patch has one too,
/// unless there are very many. With `some_patches`, the sky is only those of the files, and so lacks the first.
std::vector<std::string> model_aliases(const std::vector<std::string>& model_files, const Provenance& provenance,
                                       const Sky& sky, bool some_patches = false);

}  // namespace detail
}  // namespace fringekit
