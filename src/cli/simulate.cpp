#include "fringekit/pipeline/simulate.hpp"

#include <fmt/format.h>

#include <future>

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
  const double baselines = (observation.cross_correlations ? antennas * (antennas - 1) / 2 : 0) +
                           (observation.autocorrelations ? antennas : 0);
  const int correlations = observation.polarisation == Polarisation::scalar ? 1 : 4;
  return baselines * observation.times * observation.channels * correlations *
         (precision == FloatWidth::single_precision ? 8 : 16);
}

std::string describe_beams(const std::vector<Beam>& beams) {
  constexpr std::array<const char*, std::variant_size_v<Beam>> names{
      "none", "isotropic", "gaussian", "oskar_gaussian", "airy", "cosine_taper", "cube", "beamfits", "aperture_array"};
  std::array<int, names.size()> counts{};
  for (const Beam& beam : beams) ++counts[beam.index()];
  std::vector<std::string> parts;
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (counts[k] > 0) parts.push_back(counts[k] == 1 ? names[k] : fmt::format("{} ({} kinds)", names[k], counts[k]));
  }
  return parts.empty() ? names[0] : fmt::format("{}", fmt::join(parts, ", "));
}

void print_plan(const Simulation& simulation, const SimulationSummary& summary, const RunOptions& options,
                const std::filesystem::path& output) {
  const Observation& observation = simulation.observation;
  const std::vector<double> frequency_hz = channel_frequencies_hz(observation);
  fmt::print("telescope    {}, {}\n", simulation.telescope.name,
             counted(std::ssize(simulation.telescope.antennas), "antenna"));
  fmt::print("beam         {}\n", describe_beams(simulation.beams));
  fmt::print("sky          {}, {} above the horizon\n", counted(std::ssize(simulation.sky.sources), "source"),
             summary.sources_above_horizon);
  fmt::print("times        {} of {:g} s, from {} UTC{}\n", observation.times, observation.integration_s,
             to_iso_8601(observation.start), observation.drift ? ", drifting" : "");
  fmt::print("channels     {}, from {:g} to {:g} MHz\n", summary.channels, frequency_hz.front() / 1e6,
             frequency_hz.back() / 1e6);
  fmt::print("output       {}: {}, {} of visibilities in {} precision\n", output.string(), counted(summary.rows, "row"),
             format_bytes(summary.output_bytes), precision_name(options.precision));
  fmt::print("memory       {}, in {}\n", format_bytes(summary.memory_bytes), counted(summary.blocks, "block"));
  fmt::print("time         roughly {} on {}\n", format_duration(summary.estimated_s), build_info().backend);
}

}  // namespace

void run(const SimulateCommand& command) {
  const Stopwatch watch;
  // A GPU takes as long to start as large inputs take to read.
  auto reading =
      std::async(std::launch::async, [&] { return read_configuration(command.configuration, command.assignments); });
  std::optional<Runtime> runtime;
  if (!command.dry_run) runtime.emplace();
  Configuration configuration = reading.get();
  const double starting_s = watch.seconds();

  RunOptions options = parse_run_flags(command.flags, configuration.precision);
  const std::filesystem::path named = std::filesystem::path(command.configuration).stem().string() + ".uvh5";
  const std::filesystem::path output = command.output.value_or(configuration.output.value_or(named));
  claim_output(output, "", configuration.inputs);
  const auto sink = create_visibilities(output, command.flags.overwrite);

  Simulation& simulation = configuration.simulation;
  require_room(output, visibility_bytes(simulation, options.precision));
  if (simulation.observation.conventions == Conventions::oskar) {
    say("following OSKAR's astrometry (no precession, nutation or aberration), Earth rate and polarisation basis");
  }
  if (command.dry_run) return print_plan(simulation, check_simulation(simulation, options), options, output);

  const BuildInfo build = build_info();
  simulation.history = fmt::format("Simulated by fringekit {} on {} in {} precision, from:\n{}", build.version,
                                   build.backend, precision_name(options.precision), simulation.history);
  options.progress = show_progress("simulating");
  const SimulationSummary summary = simulate(simulation, *sink, options);
  say(fmt::format("wrote {}: {} of {} from {}", output.string(), counted(summary.rows, "row"),
                  counted(summary.channels, "channel"), counted(summary.sources_above_horizon, "source")));
  const RunTimes& times = summary.times;
  say(fmt::format(
      "took {:.2f} s on {}: starting and reading {:.2f}, preparing {:.2f}, computing {:.2f}, copying {:.2f}, "
      "and meanwhile writing {:.2f}",
      watch.seconds(), build.backend, starting_s, times.preparing_s, times.computing_s, times.copying_s,
      times.writing_s));
}

}  // namespace fringekit::cli
