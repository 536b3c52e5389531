#include "fringekit/pipeline/simulate.hpp"

#include <algorithm>
#include <cmath>
#include <future>

#include "fringekit/core/detail/checks.hpp"
#include "fringekit/core/launch.hpp"
#include "pipeline/simulate/block_simulator.hpp"
#include "pipeline/simulate/checks.hpp"
#include "pipeline/simulate/survey.hpp"

namespace fringekit {
namespace {

/// Everything that can be refused or warned of, with the cheapest first.
struct CheckedRun {
  CheckedRun(const Simulation& simulation, const RunOptions& options)
      : plan(checked_plan(simulation, options)), scene(simulation) {
    const Observation& observation = simulation.observation;
    const Index sample_bytes = options.precision == FloatWidth::single_precision ? 8 : 16;
    summary.rows = detail::rows_per_time(simulation) * observation.times;
    summary.channels = observation.channels;
    summary.blocks = ceil_div(observation.times, plan.times) * ceil_div(observation.channels, plan.channels);
    summary.sources_above_horizon = detail::survey_sky(scene);
    summary.output_bytes = summary.rows * summary.channels * 4 * sample_bytes;
    summary.memory_bytes = plan.memory_bytes;
  }

  static detail::BlockPlan checked_plan(const Simulation& simulation, const RunOptions& options) {
    detail::check_inputs(simulation, options.precision);
    return detail::plan_blocks(simulation, options);
  }

  detail::BlockPlan plan;
  detail::Scene scene;
  SimulationSummary summary;
};

VisibilityHeader make_header(const Simulation& simulation, Index rows, FloatWidth precision) {
  const Observation& observation = simulation.observation;
  VisibilityHeader header;
  header.telescope = simulation.telescope;
  header.phase_centre = observation.phase_centre;
  header.earth = observation.earth;
  header.rows = rows;
  header.frequency_hz = channel_frequencies_hz(observation);
  header.channel_width_hz.assign(observation.channels, std::abs(observation.channel_width_hz));
  header.correlations = {Correlation::xx, Correlation::xy, Correlation::yx, Correlation::yy};
  header.precision = precision;
  header.history = simulation.history;
  return header;
}

template <class Real>
void stream_blocks(const CheckedRun& run, VisibilitySink& sink, const RunOptions& options) {
  const Simulation& simulation = run.scene.simulation();
  const SimulationSummary& whole = run.summary;
  const Index block_rows = run.plan.times * detail::rows_per_time(simulation);
  detail::BlockSimulator<Real> simulator(run.scene, run.plan);
  sink.begin(make_header(simulation, whole.rows, options.precision));

  // The sink takes the host's block on a thread of its own while the device fills the next. On an exception the
  // future's destructor waits for it, before the block goes.
  VisibilityBlock<Real> block;
  std::future<void> writing;
  Index done = 0;
  for (Index row = 0; row < whole.rows; row += block_rows) {
    for (Index channel = 0; channel < whole.channels; channel += run.plan.channels) {
      simulator.start({row, std::min(block_rows, whole.rows - row), channel,
                       std::min(run.plan.channels, whole.channels - channel)});
      if (writing.valid()) writing.get();
      simulator.collect(block);
      done += block.range.rows * block.range.channels;
      writing = std::async(std::launch::async, [&sink, &block] { sink.write(block); });
      const double fraction = static_cast<double>(done) / static_cast<double>(whole.rows * whole.channels);
      if (options.progress) options.progress(fraction);
    }
  }
  writing.get();
  sink.finish();
}

}  // namespace

SimulationSummary check_simulation(const Simulation& simulation, const RunOptions& options) {
  return CheckedRun(simulation, options).summary;
}

SimulationSummary simulate(const Simulation& simulation, VisibilitySink& sink, const RunOptions& options) {
  const CheckedRun run(simulation, options);
  const detail::Region region("fringekit::simulate");
  if (options.precision == FloatWidth::single_precision) {
    stream_blocks<float>(run, sink, options);
  } else {
    stream_blocks<double>(run, sink, options);
  }
  return run.summary;
}

BeamMap map_beam(const Simulation& /*simulation*/, const BeamMapSettings& /*settings*/) {
  throw InputError("a beam cannot be mapped");
}

}  // namespace fringekit
