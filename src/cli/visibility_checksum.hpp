#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::cli {

/// What is summed of a row: its antennas, time and uvw, or also its visibilities, weights and flags.
enum class RowContent { coordinates, samples };

struct VisibilityChecksum {
  std::string sha256;
  std::string extent;  ///< Says what was summed.
};

/// Of the parts' channels, correlations and centres, and of evenly spaced rows that hold about `most_values` numbers.
/// Those are all the rows of a small file; to read all of a large one would take as long as the run.
VisibilityChecksum checksum_of(const std::vector<VisibilitySource*>& parts, RowContent content,
                               std::int64_t most_values = 1 << 20);

}  // namespace fringekit::cli
