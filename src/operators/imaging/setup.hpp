#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "fringekit/astro/axes.hpp"
#include "fringekit/astro/projection.hpp"
#include "operators/imaging/beam_cells.hpp"
#include "operators/imaging/channels.hpp"
#include "operators/imaging/stokes.hpp"

namespace fringekit::detail {

/// What the imaging operators know of an image and of its data.
struct ImagingSetup {
  std::vector<VisibilitySource*> windows;
  ImageSettings settings;  ///< With the size and the pixels settled.
  Planes planes;
  std::vector<StokesRecipe> recipes{};  ///< For each window.
  Direction centre{};
  double max_w = 0;              ///< In wavelengths; W-projection's kernels reach this far.
  bool channels_differ = false;  ///< Among the windows.
  std::optional<BeamCells> beam_cells{};

  /// Of a pixel, which may lie outside the image.
  Vector3 direction_cosines_of(std::int64_t x, std::int64_t y) const {
    const std::int64_t middle = settings.size / 2;
    const double l = static_cast<double>(middle - x) * settings.pixel_rad;
    const double m = static_cast<double>(y - middle) * settings.pixel_rad;
    return {l, m, std::sqrt(std::max(0.0, 1 - l * l - m * m))};
  }

  Direction direction_of(std::int64_t x, std::int64_t y) const {
    return direction_along(
        project(transposed(tangent_axes(centre.ra_rad, centre.dec_rad)), direction_cosines_of(x, y)));
  }

  /// Whether each sample is a row of its own, in wavelengths, so that unlike windows share a batch and its FFTs.
  /// W-projection always takes them so.
  bool one_sample_a_row() const { return channels_differ || settings.w_projection; }

  /// A plane has a layer for each Stokes parameter, and then one for its point-spread function.
  std::int64_t layers() const { return std::ssize(settings.stokes) + 1; }
};

/// Consecutive rows of one window.
struct Stretch {
  std::size_t window = 0;
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
};

/// The samples that are gridded together: those of some rows that belong to some of the image's planes.
struct Batch {
  std::int64_t first_plane = 0;
  std::int64_t planes = 0;
  std::vector<Stretch> stretches;  ///< At most one of each window.
};

}  // namespace fringekit::detail
