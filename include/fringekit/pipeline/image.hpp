#pragma once

#include <cstdint>

#include "fringekit/model/image.hpp"
#include "fringekit/model/visibilities.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit {

struct ImageSettings {
  std::int64_t size = 0;  ///< Pixels on a side; even.
  double pixel_rad = 0;
};

struct ImageResult {
  SkyImage image;
  std::int64_t samples_used = 0;
  std::int64_t samples_off_grid = 0;  ///< Dropped because the pixels are too large for their baseline.
};

/// Makes a naturally weighted Stokes I dirty image over all channels, by W-projection.
/// Flagged samples and auto-correlations are left out. Throws InputError if nothing is left.
ImageResult make_image(VisibilitySource& source, const ImageSettings& settings, const RunOptions& options = {});

}  // namespace fringekit
