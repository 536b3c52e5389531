#pragma once

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// What must be known of the visibilities before any is gridded.
struct Survey {
  double max_w = 0;  ///< In wavelengths, over the cross-correlations that can fall on the grid.
  JulianDate start;
  double band_start_hz = 0;
  double band_end_hz = 0;
};

/// Reads the rows, `block_rows` at a time, but not their visibilities.
Survey survey_visibilities(VisibilitySource& source, double pixel_rad, std::int64_t block_rows);

}  // namespace fringekit::detail
