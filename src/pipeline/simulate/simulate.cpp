#include "fringekit/pipeline/simulate.hpp"

#include "fringekit/core/detail/checks.hpp"
#include "pipeline/simulate/checks.hpp"
#include "pipeline/simulate/streamer.hpp"
#include "pipeline/simulate/survey.hpp"

namespace fringekit {
namespace detail {
namespace {

/// Everything that can be refused or warned of, with the cheapest first.
struct CheckedRun {
  CheckedRun(const Simulation& simulation, Index parts, const RunOptions& options)
      : scene(checked(simulation, parts, options), simulation.sky), plan(plan_blocks(scene, parts, options)) {
    // Ranks that were given different limits still cut the work alike.
    plan.times = -maximum(options.ranks, -plan.times);
    plan.channels = -maximum(options.ranks, -plan.channels);
    const Observation& observation = simulation.observation;
    const Index sample_bytes = options.precision == FloatWidth::single_precision ? 8 : 16;
    const SkySurvey survey = survey_sky(scene, options.ranks);
    summary.rows = rows_per_time(simulation) * observation.times;
    summary.channels = observation.channels;
    for (Index part = 0; part < parts; ++part) summary.blocks += Part(scene, plan, part, parts).blocks();
    summary.sources_above_horizon = survey.ever_risen;
    summary.output_bytes = summary.rows * summary.channels * correlation_count(observation) * sample_bytes;
    summary.memory_bytes = plan.memory_bytes;
    summary.estimated_s =
        estimate_seconds(scene, plan, options.precision, survey.risen_over_times / options.ranks.count());
  }

  static const Simulation& checked(const Simulation& simulation, Index parts, const RunOptions& options) {
    check_instrument(simulation, options.precision);
    require(parts >= 1 && parts <= simulation.observation.times, "the number of parts is ", parts,
            "; expected from 1 to the number of times, ", simulation.observation.times);
    check_sky(simulation, options.precision);
    return simulation;
  }

  Scene scene;
  BlockPlan plan;
  SimulationSummary summary;
};

SimulationSummary simulate_into(const Simulation& simulation, Index parts, const SharedSinkMaker& make_sink,
                                const RunOptions& options) {
  Laps whole;
  Laps laps;
  SimulationSummary summary;
  collectively(options.ranks, [&] {
    const CheckedRun run(simulation, parts, options);
    const Region region("fringekit::simulate");
    summary = run.summary;
    if (options.precision == FloatWidth::single_precision) {
      Streamer<float>(run.scene, run.plan, options, laps).run(parts, make_sink, summary);
    } else {
      Streamer<double>(run.scene, run.plan, options, laps).run(parts, make_sink, summary);
    }
  });
  summary.times.total_s = whole.next();
  return summary;
}

}  // namespace
}  // namespace detail

SimulationSummary check_simulation(const Simulation& simulation, const RunOptions& options) {
  SimulationSummary summary;
  detail::collectively(options.ranks, [&] { summary = detail::CheckedRun(simulation, 1, options).summary; });
  return summary;
}

SimulationSummary simulate(const Simulation& simulation, VisibilitySink& sink, const RunOptions& options) {
  const auto borrow = [&](Index /*part*/) { return std::shared_ptr<VisibilitySink>(&sink, [](VisibilitySink*) {}); };
  return detail::simulate_into(simulation, 1, borrow, options);
}

SimulationSummary simulate_in_parts(const Simulation& simulation, std::int64_t parts, const SinkMaker& make_sink,
                                    const RunOptions& options) {
  const auto share = [&](Index part) {
    std::shared_ptr<VisibilitySink> sink = make_sink(part);
    detail::require(sink != nullptr, "make_sink gave no sink for part ", part);
    return sink;
  };
  return detail::simulate_into(simulation, parts, share, options);
}

}  // namespace fringekit
