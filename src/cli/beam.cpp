#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "cli/shared_flags.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/beam_map.hpp"
#include "fringekit/io/configuration.hpp"
#include "fringekit/io/provenance.hpp"
#include "fringekit/pipeline/schedule.hpp"

namespace fringekit::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t default_size = 512;
constexpr std::int64_t max_size = 2048;

BeamMapSettings parse_settings(const BeamCommand& command, const Configuration& configuration) {
  const Simulation& simulation = configuration.simulation;
  const std::optional<Schedule>& schedule = configuration.schedule;
  const std::int64_t times = schedule ? count_times(schedule->scans) : simulation.observation.times;
  const std::int64_t channels = schedule ? count_channels(schedule->windows) : simulation.observation.channels;
  BeamMapSettings settings;
  settings.size = command.size ? parse_whole("--size", *command.size, 2, max_size) : default_size;
  if (command.scale) settings.pixel_rad = parse_angle("--scale", *command.scale);
  if (command.time) settings.time = parse_whole("--time", *command.time, 0, times - 1);
  if (command.channel) settings.channel = parse_whole("--channel", *command.channel, 0, channels - 1);
  if (command.antenna) {
    const std::vector<Antenna>& antennas = simulation.telescope.antennas;
    const auto named = std::ranges::find(antennas, *command.antenna, &Antenna::name);
    settings.antenna = named != antennas.end() ? named - antennas.begin()
                                               : parse_whole("--antenna", *command.antenna, 0, std::ssize(antennas) - 1,
                                                             "an antenna's name, or ");
  }
  return settings;
}

}  // namespace

void run(const BeamCommand& command) {
  Configuration configuration =
      read_configuration(command.configuration, command.assignments, ConfigurationScope::all_but_sky);
  Simulation& simulation = configuration.simulation;
  BeamMapSettings settings = parse_settings(command, configuration);
  if (configuration.schedule) {
    simulation = instrument_at(simulation, *configuration.schedule, settings.time, settings.channel);
    settings.time = settings.channel = 0;
  }
  const fs::path fits_path = command.output.value_or(fs::path(command.configuration).stem().string() + "-beam.fits");
  const fs::path png_path = command.png.value_or(fs::path(fits_path).replace_extension(".png"));
  claim_output(fits_path, ".fits", configuration.inputs);
  claim_output(png_path, ".png", configuration.inputs);
  BeamMapWriter writer(fits_path, png_path, command.overwrite);

  const Runtime runtime;
  const BeamMap map = map_beam(simulation, settings);
  const std::string& antenna = simulation.telescope.antennas[settings.antenna].name;
  const double peak =
      writer.write(map, simulation, antenna,
                   {fmt::format("The beam of antenna {}, by {}, from:", antenna, made_by()), simulation.history,
                    "SHA-256 of the inputs:", provenance_of("", configuration.inputs).checksums});
  if (peak == 0) detail::warn("the beam is 0 everywhere; the phase centre may be below the horizon at this time");
  say(fmt::format("wrote {} and {}: {} at {:g} MHz, {:.3g} degrees across, peak power {:.4g}", fits_path.string(),
                  png_path.string(), antenna, map.frequency_hz / 1e6,
                  2 * std::asin(std::min(map.pixel_rad * map.size / 2, 1.0)) / degree, peak));
}

}  // namespace fringekit::cli
