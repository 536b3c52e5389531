#pragma once

#include <algorithm>

#include "operators/predictors/file_instrument.hpp"
#include "pipeline/predict/column_filler.hpp"

namespace fringekit::detail {

/// How each window's sky is summed. The predictors that it makes refer to it.
class SkyPlans {
 public:
  /// This needs no device, and so goes on while that starts.
  SkyPlans(const Sky& sky, const std::vector<RowSummary>& windows, const SkyPredictionSettings& settings,
           const InstrumentErrors& errors, const RunOptions& options)
      : sky_(sky),
        windows_(windows),
        settings_(settings),
        errors_(errors),
        none_{&sky, {}, {}, {}, sky_tolerance(options)} {
    const bool shapelets = has_shapelets(sky);
    for (const RowSummary& window : windows) {
      const bool simulated = shapelets || needs_simulator(sky, window, settings);
      const VisibilityHeader& header = *window.header;
      std::optional<DrawingTask> task;
      if (may_draw(sky, static_cast<double>(header.rows * std::ssize(header.frequency_hz)), options)) {
        task = simulated ? instrument_drawing_task(window, settings, errors_, options.precision)
                         : tracked_drawing_task(window, settings, options.precision);
      }
      plans_.push_back({simulated, split_sky(sky, task, options, plans_.empty() ? nullptr : &plans_.back().drawn)});
    }
  }

  /// Windows that draw nothing share a predictor, and so the sky's upload.
  template <class Real>
  std::vector<WindowTask<Real>> tasks(const RunExec& exec) {
    std::shared_ptr<SkyPredictor<Real>> shared_direct, shared_instrument;
    std::vector<WindowTask<Real>> all;
    for (const auto& [simulated, drawn] : plans_) {
      std::shared_ptr<SkyPredictor<Real>> own;
      auto& predictor = drawn ? own : simulated ? shared_instrument : shared_direct;
      if (!predictor) predictor = make_predictor<Real>(exec, simulated, drawn ? drawn : none_);
      all.push_back({&windows_[all.size()], predictor});
    }
    return all;
  }

  SkyShares shares() const {
    SkyShares most = none_.shares();
    for (const Plan& plan : plans_) most = std::ranges::max(most, plan.drawn.shares(), {}, &SkyShares::drawn);
    return most;
  }

 private:
  struct Plan {
    bool simulated;
    DrawnSky drawn;
  };

  template <class Real>
  std::unique_ptr<SkyPredictor<Real>> make_predictor(const RunExec& exec, bool simulated, const DrawnSky& drawn) {
    if (drawn && !simulated) return make_drawn_predictor<Real>(exec, drawn, settings_);
    const Sky& direct = drawn ? drawn.parts->direct : with_plain_sources(sky_, unpacked_);
    return simulated ? make_instrument_predictor<Real>(exec, direct, drawn, settings_, errors_)
                     : make_direct_predictor<Real>(exec, direct, settings_);
  }

  const Sky& sky_;
  const std::vector<RowSummary>& windows_;
  const SkyPredictionSettings& settings_;
  const InstrumentErrors& errors_;
  DrawnSky none_;
  std::vector<Plan> plans_;
  std::optional<Sky> unpacked_;
};

}  // namespace fringekit::detail
