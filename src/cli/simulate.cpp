#include "fringekit/pipeline/simulate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "cli/provenance.hpp"
#include "cli/quantities.hpp"
#include "cli/signals.hpp"
#include "fringekit/astro/time.hpp"
#include "io/disk.hpp"
#include "io/sets/restart.hpp"
#include "io/staged_file.hpp"
#include "pipeline/ranks.hpp"

namespace fringekit::cli {
namespace {

using Path = std::filesystem::path;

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

/// A run as its command line and files describe it.
struct Job {
  explicit Job(const SimulateCommand& command)
      : configuration(read_configuration(command.configuration, command.assignments)),
        options(parse_run_flags(command.flags, configuration.precision)),
        output(command.output.value_or(
            configuration.output.value_or(Path(command.configuration).stem().string() + ".uvh5"))),
        named_by_part(command.parts.has_value()) {
    options.ranks = detail::launched_ranks();
    Simulation& simulation = configuration.simulation;
    if (command.parts) parts = parse_whole("--parts", *command.parts, 1, simulation.observation.times);
    const std::string settings =
        fmt::format("{} precision{}, from:\n{}", precision_name(options.precision),
                    named_by_part ? fmt::format(" and {} parts", parts) : "", simulation.history);
    provenance = provenance_of(settings, configuration.inputs);
    simulation.history = fmt::format("Simulated by {} in {}SHA-256 of the inputs:\n{}Identity of the run: {}\n",
                                     made_by(), settings, provenance.checksums, provenance.identity);
    restart = {command.resume, command.flags.overwrite, provenance.identity, made_by()};
  }

  /// Numbered from 1, with zeros in front so that the names sort by time.
  Path path_of(std::int64_t part) const {
    if (!named_by_part) return output;
    Path path = detail::without_final_slash(output);
    const std::string count = std::to_string(parts);
    return path.replace_extension(
        fmt::format(".part{:0{}}of{}{}", part + 1, count.size(), count, path.extension().string()));
  }

  std::string describe_outputs() const {
    return parts == 1 ? path_of(0).string() : fmt::format("{} to {}", path_of(0).string(), path_of(parts - 1).string());
  }

  std::unique_ptr<VisibilitySink> make_sink(std::int64_t part) const {
    return detail::create_resumable(path_of(part), restart);
  }

  Configuration configuration;
  RunOptions options;
  Path output;
  bool named_by_part;
  std::int64_t parts = 1;
  Provenance provenance;
  detail::RestartOptions restart;
};

/// Refuses any part that cannot be written before the first is computed.
void check_outputs(const Job& job) {
  const Ranks& ranks = job.options.ranks;
  std::int64_t begun = 0;
  for (std::int64_t part = ranks.rank(); part < job.parts; part += ranks.count()) {
    const Path path = job.path_of(part);
    require_no_input(path, job.configuration.inputs);
    job.make_sink(part);
    if (job.restart.resume && (exists(path) || exists(detail::restart_folder(path)))) ++begun;
  }
  detail::sum(ranks, std::span(&begun, 1));
  if (begun == 0 && ranks.rank() == 0) {
    detail::require_room(job.output, visibility_bytes(job.configuration.simulation, job.options.precision));
  }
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

std::string describe_machine(const Ranks& ranks) {
  return build_info().backend + (ranks.count() > 1 ? fmt::format(" with {} ranks", ranks.count()) : "");
}

void print_plan(const Job& job, const SimulationSummary& summary) {
  const Simulation& simulation = job.configuration.simulation;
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
  fmt::print("output       {}: {}, {} of visibilities in {} precision\n", job.describe_outputs(),
             counted(summary.rows, "row"), format_bytes(summary.output_bytes), precision_name(job.options.precision));
  fmt::print("memory       {}, in {}\n", format_bytes(summary.memory_bytes), counted(summary.blocks, "block"));
  fmt::print("time         roughly {} on {}\n", format_duration(summary.estimated_s),
             describe_machine(job.options.ranks));
}

void report(const Job& job, const SimulationSummary& summary, double starting_s, double total_s) {
  if (summary.blocks_kept == summary.blocks)
    return say(job.describe_outputs() + ": whole; nothing was left to compute");
  const std::string kept =
      summary.blocks_kept > 0 ? fmt::format(", keeping {} of {}", summary.blocks_kept, counted(summary.blocks, "block"))
                              : "";
  say(fmt::format("wrote {}: {} of {} from {}{}", job.describe_outputs(), counted(summary.rows, "row"),
                  counted(summary.channels, "channel"), counted(summary.sources_above_horizon, "source"), kept));
  const RunTimes& times = summary.times;
  say(fmt::format(
      "took {:.2f} s on {}: starting and reading {:.2f}, preparing {:.2f}, computing {:.2f}, copying {:.2f}, "
      "and meanwhile writing {:.2f}",
      total_s, describe_machine(job.options.ranks), starting_s, times.preparing_s, times.computing_s, times.copying_s,
      times.writing_s));
}

}  // namespace

void run(const SimulateCommand& command) {
  const Stopwatch watch;
  // A GPU takes as long to start as large inputs take to read.
  auto reading = std::async(std::launch::async, [&] { return Job(command); });
  std::optional<Runtime> runtime;
  if (!command.dry_run) runtime.emplace();
  Job job = reading.get();
  const double starting_s = watch.seconds();

  require_same_inputs(job.options.ranks, job.provenance);
  check_outputs(job);
  const Simulation& simulation = job.configuration.simulation;
  if (simulation.observation.conventions == Conventions::oskar) {
    say("following OSKAR's astrometry (no precession, nutation or aberration), Earth rate and polarisation basis");
  }
  if (command.dry_run) {
    const SimulationSummary summary = check_simulation(simulation, job.options);
    if (job.options.ranks.rank() == 0) print_plan(job, summary);
    return;
  }

  job.options.progress = stopping_on_signal(show_progress("simulating"), "repeat the command with --resume to go on");
  const SimulationSummary summary = simulate_in_parts(
      simulation, job.parts, [&](std::int64_t part) { return job.make_sink(part); }, job.options);
  report(job, summary, starting_s, watch.seconds());
}

}  // namespace fringekit::cli
