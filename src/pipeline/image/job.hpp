#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fringekit/pipeline/image.hpp"
#include "operators/imaging/stokes.hpp"
#include "pipeline/image/channels.hpp"
#include "pipeline/image/survey.hpp"

namespace fringekit::detail {

/// One image to be made: its settings, checked against the data and completed from it.
struct ImageJob {
  /// Reads the rows, but not their visibilities, with the other ranks. Throws InputError.
  ImageJob(const std::vector<VisibilitySource*>& all_windows, const ImageSettings& wanted, Ranks all_ranks);

  /// Everything of the image but its pixels and beams.
  SkyImage describe() const;

  /// Whether each sample is a row of its own, in wavelengths, so that unlike windows share a block and its FFTs.
  /// W-projection always takes them so.
  bool one_sample_a_row() const { return channels_differ || settings.w_projection; }

  /// The ranks that add up each of this one's planes, from a share of the rows each.
  Ranks team() const { return ranks_take_planes ? Ranks{} : ranks; }

  Ranks ranks;
  std::vector<VisibilitySource*> windows;
  ImageSettings settings;
  std::vector<StokesRecipe> recipes;  ///< For each window.
  std::optional<Correlation> hand;    ///< What the plane of Stokes I holds instead, if the data have one hand alone.
  Planes planes;
  Survey survey;
  std::vector<std::string> notes;
  bool channels_differ = false;    ///< Among the windows.
  bool ranks_take_planes = false;  ///< Whole, instead of some rows of all.
};

}  // namespace fringekit::detail
