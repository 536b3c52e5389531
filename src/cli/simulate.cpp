#include "fringekit/pipeline/simulate.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "cli/quantities.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/io/visibilities.hpp"

namespace fringekit::cli {
namespace {

/// Known at once, whereas the summary waits for a survey of the sky at every time.
double visibility_bytes(const Simulation& simulation, FloatWidth precision) {
  const Observation& observation = simulation.observation;
  const auto antennas = static_cast<double>(simulation.telescope.antennas.size());
  const double rows = antennas * (antennas + (observation.autocorrelations ? 1 : -1)) / 2 * observation.times;
  return rows * observation.channels * 4 * (precision == FloatWidth::single_precision ? 8 : 16);
}

void print_plan(const Simulation& simulation, const SimulationSummary& summary, const RunOptions& options,
                const std::filesystem::path& output) {
  const Observation& observation = simulation.observation;
  const std::vector<double> frequency_hz = channel_frequencies_hz(observation);
  fmt::print("telescope    {}, {}\n", simulation.telescope.name,
             counted(std::ssize(simulation.telescope.antennas), "antenna"));
  fmt::print("sky          {}, {} above the horizon\n", counted(std::ssize(simulation.sky.sources), "source"),
             summary.sources_above_horizon);
  fmt::print("times        {} of {:g} s, from {} UTC\n", observation.times, observation.integration_s,
             to_iso_8601(observation.start));
  fmt::print("channels     {}, from {:g} to {:g} MHz\n", summary.channels, frequency_hz.front() / 1e6,
             frequency_hz.back() / 1e6);
  fmt::print("output       {}: {}, {} of visibilities in {} precision\n", output.string(), counted(summary.rows, "row"),
             format_bytes(summary.output_bytes), precision_name(options.precision));
  fmt::print("memory       {}, in {}\n", format_bytes(summary.memory_bytes), counted(summary.blocks, "block"));
}

}  // namespace

void run(const SimulateCommand& command) {
  const Stopwatch watch;
  Configuration configuration = read_configuration(command.configuration, command.assignments);
  RunOptions options = parse_run_flags(command.flags, configuration.precision);
  const std::filesystem::path output =
      command.output.value_or(std::filesystem::path(command.configuration).stem().string() + ".uvh5");
  claim_output(output, "", configuration.inputs);
  const auto sink = create_visibilities(output, command.flags.overwrite);

  Simulation& simulation = configuration.simulation;
  require_room(output, visibility_bytes(simulation, options.precision));
  const SimulationSummary summary = check_simulation(simulation, options);
  if (command.dry_run) return print_plan(simulation, summary, options, output);

  const BuildInfo build = build_info();
  simulation.history = fmt::format("Simulated by fringekit {} on {} in {} precision, from:\n{}", build.version,
                                   build.backend, precision_name(options.precision), simulation.history);
  const Runtime runtime;
  options.progress = show_progress("simulating");
  simulate(simulation, *sink, options);
  say(fmt::format("wrote {}: {} of {} from {}, in {} on {}", output.string(), counted(summary.rows, "row"),
                  counted(summary.channels, "channel"), counted(summary.sources_above_horizon, "source"),
                  format_duration(watch.seconds()), build.backend));
}

}  // namespace fringekit::cli
