#pragma once

#include <string>
#include <vector>

#include "fringekit/pipeline/image.hpp"
#include "pipeline/image/channels.hpp"
#include "pipeline/image/stokes.hpp"
#include "pipeline/image/survey.hpp"

namespace fringekit::detail {

/// One image to be made: its settings, checked against the data and completed from it.
struct ImageJob {
  /// Reads the rows, but not their visibilities. Throws InputError.
  ImageJob(const std::vector<VisibilitySource*>& all_windows, const ImageSettings& wanted);

  /// Everything of the image but its pixels and beams.
  SkyImage describe() const;

  /// Whether each sample is a row of its own, in wavelengths, so that several windows share a block and its FFTs.
  /// W-projection always takes them so.
  bool one_sample_a_row() const { return windows.size() > 1 || settings.w_projection; }

  std::vector<VisibilitySource*> windows;
  ImageSettings settings;
  std::vector<StokesRecipe> recipes;  ///< For each window.
  Planes planes;
  Survey survey;
  std::vector<std::string> notes;
};

}  // namespace fringekit::detail
