#include "fringekit/pipeline/simulate.hpp"

#include <chrono>
#include <cmath>
#include <future>
#include <utility>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/detail/checks.hpp"
#include "fringekit/core/launch.hpp"
#include "pipeline/simulate/block_simulator.hpp"
#include "pipeline/simulate/checks.hpp"
#include "pipeline/simulate/survey.hpp"

namespace fringekit {
namespace {

class Laps {
 public:
  /// Seconds since the last call, or since the start.
  double next() {
    const auto before = std::exchange(last_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(last_ - before).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

/// Everything that can be refused or warned of, with the cheapest first.
struct CheckedRun {
  CheckedRun(const Simulation& simulation, const RunOptions& options)
      : scene(checked(simulation, options), simulation.sky), plan(detail::plan_blocks(scene, options)) {
    const Observation& observation = simulation.observation;
    const Index sample_bytes = options.precision == FloatWidth::single_precision ? 8 : 16;
    const detail::SkySurvey survey = detail::survey_sky(scene);
    summary.rows = detail::rows_per_time(simulation) * observation.times;
    summary.channels = observation.channels;
    summary.blocks = ceil_div(observation.times, plan.times) * ceil_div(observation.channels, plan.channels);
    summary.sources_above_horizon = survey.ever_risen;
    summary.output_bytes = summary.rows * summary.channels * detail::correlation_count(observation) * sample_bytes;
    summary.memory_bytes = plan.memory_bytes;
    summary.estimated_s = detail::estimate_seconds(scene, plan, options.precision, survey.risen_over_times);
  }

  static const Simulation& checked(const Simulation& simulation, const RunOptions& options) {
    detail::check_instrument(simulation, options.precision);
    detail::check_sky(simulation, options.precision);
    return simulation;
  }

  detail::Scene scene;
  detail::BlockPlan plan;
  SimulationSummary summary;
};

std::vector<Correlation> correlations_of(Polarisation polarisation) {
  if (polarisation == Polarisation::scalar) return {Correlation::xx};
  if (polarisation == Polarisation::linear) return {Correlation::xx, Correlation::xy, Correlation::yx, Correlation::yy};
  return {Correlation::rr, Correlation::rl, Correlation::lr, Correlation::ll};
}

void describe_feeds(const Simulation& simulation, VisibilityHeader& header) {
  std::size_t unturned = 0;
  std::size_t on_mounts = 0;
  for (Antenna& antenna : header.telescope.antennas) {
    const Beam& beam = detail::beam_of(simulation, antenna);
    if (std::holds_alternative<NoBeam>(beam)) {
      ++unturned;
    } else if (const auto* field = std::get_if<FieldBeam>(&beam)) {
      antenna.mount = Mount::fixed;
      antenna.feed_angle_rad = field->feed_angle_rad;
    } else if (detail::has_dipoles(beam)) {
      antenna.mount = Mount::fixed;
      antenna.feed_angle_rad = std::get<ApertureArray>(beam).element.swap_xy ? 0 : pi / 2;
    } else {
      ++on_mounts;
    }
  }
  const Observation& observation = simulation.observation;
  if (unturned == header.telescope.antennas.size()) header.polarisation_frame = PolarisationFrame::sky;
  if (on_mounts == header.telescope.antennas.size() && observation.conventions == Conventions::standard &&
      !observation.drift) {
    header.polarisation_frame = PolarisationFrame::feeds;
  }
}

VisibilityHeader make_header(const Simulation& simulation, Index rows, FloatWidth precision) {
  const Observation& observation = simulation.observation;
  VisibilityHeader header;
  header.telescope = simulation.telescope;
  if (!observation.drift) header.phase_centre = observation.phase_centre;
  if (observation.conventions == Conventions::standard) header.earth = observation.earth;
  header.rows = rows;
  header.frequency_hz = channel_frequencies_hz(observation);
  header.channel_width_hz.assign(observation.channels, std::abs(observation.channel_width_hz));
  header.correlations = correlations_of(observation.polarisation);
  header.precision = precision;
  header.history = simulation.history;
  header.exposure_s = observation.smearing_time_s;
  describe_feeds(simulation, header);
  return header;
}

/// Blocks go time by time, as a file likes them, unless the host would then tabulate each flux again for each time.
BlockRange nth_block(const CheckedRun& run, Index nth) {
  const SimulationSummary& whole = run.summary;
  const Index block_rows = run.plan.times * detail::rows_per_time(run.scene.simulation());
  const Index bands = ceil_div(whole.channels, run.plan.channels);
  const Index spells = whole.blocks / bands;
  const bool band_by_band = run.plan.method.tabulated_sources > 0;
  const Index row = (band_by_band ? nth % spells : nth / bands) * block_rows;
  const Index channel = (band_by_band ? nth / spells : nth % bands) * run.plan.channels;
  return {row, std::min(block_rows, whole.rows - row), channel, std::min(run.plan.channels, whole.channels - channel)};
}

template <class Real>
RunTimes stream_blocks(const CheckedRun& run, VisibilitySink& sink, const RunOptions& options, Laps& laps) {
  const SimulationSummary& whole = run.summary;
  detail::BlockSimulator<Real> simulator(run.scene, run.plan);
  sink.begin(make_header(run.scene.simulation(), whole.rows, options.precision));
  RunTimes times;
  times.preparing_s = laps.next();

  // The sink takes one of the host's blocks on a thread of its own, while the next is computed and copied to the other.
  // On an exception the future's destructor waits for it, before the blocks go.
  VisibilityBlock<Real> blocks[2];
  std::future<double> writing;
  Index done = 0;
  for (Index nth = 0; nth < whole.blocks; ++nth) {
    VisibilityBlock<Real>& block = blocks[nth % 2];
    if (nth == 0 || !detail::computes_while_copying) simulator.start(nth_block(run, nth));
    simulator.wait(block);
    if (nth + 1 < whole.blocks && detail::computes_while_copying) simulator.start(nth_block(run, nth + 1));
    times.computing_s += laps.next();
    simulator.copy(block);
    times.copying_s += laps.next();

    if (writing.valid()) times.writing_s += writing.get();
    writing = std::async(std::launch::async, [&sink, &block] {
      Laps own;
      sink.write(block);
      return own.next();
    });
    done += block.range.rows * block.range.channels;
    if (options.progress)
      options.progress(static_cast<double>(done) / static_cast<double>(whole.rows * whole.channels));
    laps.next();
  }
  times.writing_s += writing.get();
  laps.next();
  sink.finish();
  times.writing_s += laps.next();
  return times;
}

}  // namespace

SimulationSummary check_simulation(const Simulation& simulation, const RunOptions& options) {
  return CheckedRun(simulation, options).summary;
}

SimulationSummary simulate(const Simulation& simulation, VisibilitySink& sink, const RunOptions& options) {
  Laps whole;
  Laps laps;
  const CheckedRun run(simulation, options);
  const detail::Region region("fringekit::simulate");
  SimulationSummary summary = run.summary;
  summary.times = options.precision == FloatWidth::single_precision ? stream_blocks<float>(run, sink, options, laps)
                                                                    : stream_blocks<double>(run, sink, options, laps);
  summary.times.total_s = whole.next();
  return summary;
}

}  // namespace fringekit
