#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fringekit/pipeline/image.hpp"
#include "operators/imaging/setup.hpp"
#include "pipeline/image/survey.hpp"

namespace fringekit::detail {

/// One image to be made: its settings, checked against the data and completed from it.
struct ImageJob : ImagingSetup {
  /// Reads the rows, but not their visibilities, with the other ranks. Throws InputError.
  ImageJob(const std::vector<VisibilitySource*>& all_windows, const ImageSettings& wanted, Ranks all_ranks);

  /// Everything of the images but their pixels and beams.
  ImageSet describe(FloatWidth precision) const;

  /// The layers that are written for the first channel of the image.
  std::vector<PixelRows> outputs() const;

  /// The ranks that add up each of this one's planes, from a share of the rows each.
  Ranks team() const { return ranks_take_planes ? Ranks{} : ranks; }

  Ranks ranks;
  std::optional<Correlation> hand;  ///< What the plane of Stokes I holds instead, if the data have one hand alone.
  Survey survey;
  std::vector<std::string> notes;
  bool ranks_take_planes = false;  ///< Whole, instead of some rows of all.
};

}  // namespace fringekit::detail
