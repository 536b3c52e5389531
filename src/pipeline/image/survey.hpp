#pragma once

#include <limits>
#include <vector>

#include "fringekit/pipeline/image.hpp"
#include "operators/imaging/channels.hpp"
#include "operators/imaging/stokes.hpp"

namespace fringekit::detail {

/// What must be known of the rows before any is gridded. Lengths are over the cross-correlations that can be imaged.
struct Survey {
  Direction centre;  ///< For a drift scan, the zenith at `middle`.
  JulianDate start;
  JulianDate middle;
  bool has_baselines = false;
  double max_uv = 0;  ///< In wavelengths.
  double max_w = 0;
  double shortest_m = std::numeric_limits<double>::infinity();
  /// The share of a source's flux that is lost where a recipe keeps the difference of the feeds' angles.
  double rotation_loss = 0;
};

/// Each rank reads a share of the rows, but not their visibilities. Throws InputError if the windows' centres differ.
Survey survey_rows(const std::vector<VisibilitySource*>& windows, const std::vector<StokesRecipe>& recipes,
                   const Planes& planes, const ImageSettings& settings, const Ranks& ranks);

}  // namespace fringekit::detail
