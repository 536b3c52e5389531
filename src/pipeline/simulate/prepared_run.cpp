#include "pipeline/simulate/prepared_run.hpp"

#include "operators/drawn/cancellation.hpp"
#include "operators/drawn/scene_task.hpp"
#include "operators/scene/checks.hpp"
#include "pipeline/execution.hpp"
#include "pipeline/simulate/output_part.hpp"

namespace fringekit::detail {

void check_run(const Simulation& simulation, Index parts, const RunOptions& options) {
  check_instrument(simulation, options.precision);
  check_mounts(simulation);
  require(parts >= 1 && parts <= simulation.observation.times, "the number of parts is ", parts,
          "; expected from 1 to the number of times, ", simulation.observation.times);
  check_sky(simulation, options.precision);
}

PreparedRun::PreparedRun(const Simulation& simulation, const RunOptions& options)
    : refined(refined_for(coherence_of(simulation.sky, outlook_of(simulation)), options)),
      drawn(
          split_sky(simulation.sky, drawing_task_of(simulation, refined.value_or(options)), refined.value_or(options))),
      scene(simulation, drawn ? drawn.parts->direct : with_plain_sources(simulation.sky, unpacked_sky)) {}

RunOptions PreparedRun::for_blocks(RunOptions options) const {
  // The images have a precision of their own, and their sums are rounded only once they have cancelled.
  if (refined && scene.sources() > 0) options.precision = refined->precision;
  return options;
}

RunPlan plan_run(const PreparedRun& run, const SkySurvey& survey, Index parts, const RunOptions& options) {
  const Observation& observation = run.scene.observation();
  const SimulationPlan planned =
      plan_blocks(run.scene, run.drawn, survey, parts, run.for_blocks(options), options.precision);
  BlockPlan plan = planned.block;
  // Ranks that were given different limits still cut the work alike.
  plan.times = -options.ranks.maximum(-plan.times);
  plan.channels = -options.ranks.maximum(-plan.channels);
  const Index sample_bytes = options.precision == FloatWidth::single_precision ? 8 : 16;
  SimulationSummary summary;
  summary.rows = rows_per_time(run.scene.simulation()) * observation.times;
  summary.channels = observation.channels;
  for (Index part = 0; part < parts; ++part) summary.blocks += OutputPart(run.scene, plan, part, parts).blocks();
  summary.sources_above_horizon = survey.ever_risen;
  summary.sources_outside_beam = survey.ever_outside_beam;
  summary.output_bytes = summary.rows * summary.channels * correlation_count(observation) * sample_bytes;
  summary.memory_bytes = planned.memory_bytes;
  summary.estimated_s =
      estimate_seconds(run.scene, plan, run.for_blocks(options).precision,
                       survey.risen_over_times / options.ranks.count(), run.drawn.seconds() / options.ranks.count());
  summary.sky = run.drawn.shares();
  summary.sky.refined = run.refined.has_value();
  return {plan, summary};
}

Index cache_bytes(const PreparedRun& run, const RunPlan& plan, const RunOptions& options) {
  const auto with_cache = [&](Index bytes) { return MemoryUse{plan.summary.memory_bytes, bytes}; };
  return run.drawn ? memory_budget(options).largest(0, run.drawn.best_cache_bytes(), with_cache) : 0;
}

}  // namespace fringekit::detail
