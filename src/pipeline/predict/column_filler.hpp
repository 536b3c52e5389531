#pragma once

#include <memory>
#include <vector>

#include "fringekit/pipeline/predict.hpp"
#include "operators/predictors/sky_predictor.hpp"

namespace fringekit::detail {

/// One field and spectral window of the column, and how it is to be predicted.
template <class Real>
struct WindowTask {
  const RowSummary* window;
  std::shared_ptr<SkyPredictor<Real>> predictor;
  FrameChange turning{};
};

/// Predicts the rows that the column has yet to take, from `begin` to `finish`. Each rank computes one block of every
/// round. Only the first has the column. The time until `begin` has returned counts as preparing, by `watch`.
template <class Real>
PredictionSummary fill_column(const RunExec& exec, ModelColumn* column, std::vector<WindowTask<Real>> tasks,
                              const RunOptions& options, const Stopwatch& watch);

}  // namespace fringekit::detail
