#pragma once

#include "operators/predictors/sky_predictor.hpp"

// A model that is added to a column's values, or subtracted from them, must be on their axes.

namespace fringekit::detail {

struct FrameChange {
  PolarisationFrame from = PolarisationFrame::sky;
  PolarisationFrame to = PolarisationFrame::sky;
};

/// How to bring a part's model to the frame of `ModelColumn::frame_to_match`. `polarised` tells whether it may have Q
/// or U. Throws InputError if it cannot be turned, or if the result would depend on a mount that is not known.
FrameChange frame_change(const RowSummary& part, const SkyPredictionSettings& settings, bool polarised,
                         std::optional<PolarisationFrame> wanted);

/// Gives the samples of `model` with each antenna's feeds turned, on the host. `antennas` has their mounts and angles.
template <class Real>
std::shared_ptr<BlockPredictor<Real>> make_turned_predictor(std::shared_ptr<BlockPredictor<Real>> model,
                                                            std::vector<Antenna> antennas, const FrameChange& change);

}  // namespace fringekit::detail
