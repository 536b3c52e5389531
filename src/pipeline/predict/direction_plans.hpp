#pragma once

#include <deque>

#include "operators/predictors/solved_predictor.hpp"
#include "pipeline/predict/sky_plans.hpp"
#include "pipeline/predict/solution_checks.hpp"

namespace fringekit::detail {

/// The SkyPlans of each part of a sky that has solutions of its own; of the whole sky if there are no solutions.
/// The predictors that it makes refer to it.
class DirectionPlans {
 public:
  /// This needs no device. `column` is null on a rank that does not read it.
  DirectionPlans(const Sky& sky, const std::vector<RowSummary>& windows, const SkyPredictionSettings& settings,
                 RunOptions options, const ModelColumn* column)
      : solutions_(settings.solutions.get()), errors_(settings, windows) {
    if (solutions_ != nullptr) {
      check_solutions(*solutions_);
      split(sky);
      check_predicted_solutions(*solutions_, directions_, windows, column);
    }
    if (std::optional<Sky> unpacked; errors_.has_ionosphere()) {
      check_screen_coverage(with_plain_sources(sky, unpacked), windows, settings, errors_);
    }
    if (skies_.empty()) plans_.emplace_back(sky, windows, settings, errors_, options);
    // The directions hold their images all at once, so each takes the least memory that it can.
    options.max_memory_bytes = 1;
    for (const Sky& part : skies_) plans_.emplace_back(part, windows, settings, errors_, options);
  }

  template <class Real>
  std::vector<WindowTask<Real>> tasks(const RunExec& exec) {
    std::vector<std::vector<WindowTask<Real>>> of_directions;
    of_directions.reserve(plans_.size());
    for (SkyPlans& plans : plans_) of_directions.push_back(plans.tasks<Real>(exec));
    std::vector<WindowTask<Real>> all = of_directions.front();
    for (std::size_t k = 0; solutions_ != nullptr && k < all.size(); ++k) {
      std::vector<std::shared_ptr<SkyPredictor<Real>>> predictors;
      predictors.reserve(of_directions.size());
      for (const auto& own : of_directions) predictors.push_back(own[k].predictor);
      all[k].predictor = make_solved_predictor(exec, *solutions_, directions_, *all[k].window, std::move(predictors));
    }
    return all;
  }

  SkyShares shares() const {
    SkyShares all;
    for (const SkyPlans& plans : plans_) {
      const SkyShares own = plans.shares();
      all = {all.direct + own.direct,          all.drawn + own.drawn, all.images + own.images,
             std::max(all.pixels, own.pixels), own.tolerance,         all.at_each_time || own.at_each_time};
    }
    return all;
  }

 private:
  void split(const Sky& sky) {
    Source source;
    SkyDirections directions = directions_of(
        *solutions_, sky.size(), [&](std::int64_t index) -> const Source& { return source = sky.named(index); });
    directions_ = std::move(directions.entries);
    if (directions_.size() > 1) skies_.resize(directions_.size());
    for (std::int64_t index = 0; index < std::ssize(directions.of_source); ++index) {
      skies_[directions.of_source[index]].arrays.push_back(sky.named(index));
    }
  }

  const Solutions* solutions_;
  InstrumentErrors errors_;
  std::vector<DirectionEntries> directions_;
  std::vector<Sky> skies_;  // Empty if one direction has the whole sky.
  std::deque<SkyPlans> plans_;
};

}  // namespace fringekit::detail
