#pragma once

#include "operators/predictors/sky_predictor.hpp"
#include "operators/solutions/directions.hpp"

namespace fringekit::detail {

/// Corrupts the model of each direction's predictor with its solutions, once that is in the column's frame, and adds
/// them up. It serves one window. `solutions` and `directions` outlive it.
template <class Real>
std::unique_ptr<SkyPredictor<Real>> make_solved_predictor(const RunExec& exec, const Solutions& solutions,
                                                          const std::vector<DirectionEntries>& directions,
                                                          const RowSummary& window,
                                                          std::vector<std::shared_ptr<SkyPredictor<Real>>> predictors);

}  // namespace fringekit::detail
