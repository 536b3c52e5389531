#pragma once

#include <set>

#include "operators/predictors/sky_predictor.hpp"

namespace fringekit::detail {

/// How a model of images is degridded.
struct Degridding {
  FloatWidth precision = FloatWidth::single_precision;
  double tolerance = 0;
  /// Whether these are finer than was asked for. A sample's bits then do not depend on the blocks.
  bool refined = false;
  std::set<const ModelPlane*> blank_planes{};
};

/// `model` outlives it.
template <class Real>
std::unique_ptr<SkyPredictor<Real>> make_image_predictor(const RunExec& exec, const ImageModel& model,
                                                         const Degridding& degridding);

}  // namespace fringekit::detail
