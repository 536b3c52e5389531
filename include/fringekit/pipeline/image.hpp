#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/image.hpp"
#include "fringekit/model/image_settings.hpp"
#include "fringekit/model/visibility_arrays.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit {

struct ImagePlan {
  std::int64_t size = 0;
  double pixel_rad = 0;
  std::int64_t channels = 0;            ///< Of the image.
  std::int64_t least_memory_bytes = 0;  ///< With less on any rank the image is refused; more makes it faster.
  std::vector<std::string> notes;       ///< What is done to the data before it is gridded, for its user to read.
};

struct ImageResult : ImageSet {
  std::int64_t samples_used = 0;
  std::int64_t samples_off_grid = 0;  ///< Dropped because the pixels are too large for their baseline.
  double peak = 0;                    ///< The highest pixel of the first Stokes parameter.
  RunTimes times{};
  /// How CLEAN ended in each plane, as (Stokes, channel). A plane that diverged throws nothing, so look here.
  std::vector<CleanState> cleaning{};
};

/// Makes those checks of `make_image` that need the rows but not their visibilities. Needs no running Kokkos.
ImagePlan plan_image(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings,
                     const RunOptions& options = {});

/// Makes an image from the spectral windows of one field, which may be those of several files. Flagged samples and
/// auto-correlations are left out. Several ranks each give all windows and read a share; the first gets the pixels.
/// Throws InputError if nothing is left, or if the image does not fit the memory limit or the machine.
ImageResult make_image(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings,
                       const RunOptions& options = {});

/// Images arrays on the host or the device, and does not change them.
ImageResult make_image(const VisibilityArrays& arrays, const ImageSettings& settings, const RunOptions& options = {});

/// As `make_image`, but the pixels go to `sink` as they are made and not into the result, so that a cube need not fit
/// in memory. Only the first rank needs a sink, whose `write` is called on another thread. `check_plan` is called on
/// every rank before any visibility is read, and may throw.
ImageResult stream_image(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings, ImageSink* sink,
                         const RunOptions& options = {}, const std::function<void(const ImagePlan&)>& check_plan = {});

inline ImageResult make_image(VisibilitySource& source, const ImageSettings& settings, const RunOptions& options = {}) {
  return make_image(std::vector{&source}, settings, options);
}

}  // namespace fringekit
