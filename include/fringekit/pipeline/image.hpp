#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/imaging/weighting.hpp"
#include "fringekit/model/image.hpp"
#include "fringekit/model/visibilities.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit {

struct ImageSettings {
  std::int64_t size = 0;  ///< Pixels on a side; even. 0 covers the primary beam.
  double pixel_rad = 0;   ///< 0 puts four pixels across the finest fringe.
  Weighting weighting{};
  std::vector<Correlation> stokes{Correlation::i};  ///< Evenly spaced among I, Q, U and V, in that order.
  /// Overrides the headers' own, unless it is `unknown`.
  PolarisationFrame polarisation_frame = PolarisationFrame::unknown;
  std::int64_t channels_per_plane = 0;  ///< Makes a cube. 0 makes one plane of all channels.
  double min_frequency_hz = 0;          ///< Channels whose centres lie outside these two are left out.
  double max_frequency_hz = std::numeric_limits<double>::infinity();
  double tolerance = 1e-4;    ///< Of the relative L2 error against the direct sum.
  bool w_projection = false;  ///< In place of the Gridder. It is good to a few percent, whatever the tolerance.
  bool psf = false;           ///< Whether to return the point-spread function. The beam is fitted anyway.
};

struct ImagePlan {
  std::int64_t size = 0;
  double pixel_rad = 0;
  std::int64_t channels = 0;            ///< Of the image.
  std::int64_t least_memory_bytes = 0;  ///< With less on any rank the image is refused; more makes it faster.
  std::vector<std::string> notes;       ///< What is done to the data before it is gridded, for its user to read.
};

struct ImageResult {
  SkyImage image;
  std::optional<SkyImage> psf;  ///< One for each channel, which serves every Stokes parameter.
  std::int64_t samples_used = 0;
  std::int64_t samples_off_grid = 0;  ///< Dropped because the pixels are too large for their baseline.
};

/// Makes those checks of `make_image` that need the rows but not their visibilities. Needs no running Kokkos.
ImagePlan plan_image(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings,
                     const RunOptions& options = {});

/// Makes a dirty image from the spectral windows of one field, which may be those of several files. Flagged samples and
/// auto-correlations are left out. Several ranks each give all windows and read a share; the first gets the pixels.
/// Throws InputError if nothing is left, or if the image does not fit the memory limit or the machine.
ImageResult make_image(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings,
                       const RunOptions& options = {});

inline ImageResult make_image(VisibilitySource& source, const ImageSettings& settings, const RunOptions& options = {}) {
  return make_image(std::vector{&source}, settings, options);
}

}  // namespace fringekit
