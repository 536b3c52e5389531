#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "cli/provenance.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/pipeline/simulate.hpp"
#include "io/config/configuration.hpp"
#include "io/image/beam_map.hpp"
#include "io/text/fields.hpp"
#include "io/text/quantities.hpp"

namespace fringekit::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t default_size = 512;
constexpr std::int64_t max_size = 2048;

BeamMapSettings parse_settings(const BeamCommand& command, const Simulation& simulation) {
  BeamMapSettings settings;
  settings.size = command.size ? parse_whole("--size", *command.size, 2, max_size) : default_size;
  if (command.scale) settings.pixel_rad = parse_angle("--scale", *command.scale);
  if (command.time) settings.time = parse_whole("--time", *command.time, 0, simulation.observation.times - 1);
  if (command.channel)
    settings.channel = parse_whole("--channel", *command.channel, 0, simulation.observation.channels - 1);
  if (command.antenna) {
    const std::vector<Antenna>& antennas = simulation.telescope.antennas;
    const auto named = std::ranges::find(antennas, *command.antenna, &Antenna::name);
    settings.antenna = named != antennas.end() ? named - antennas.begin()
                                               : parse_whole("--antenna", *command.antenna, 0, std::ssize(antennas) - 1,
                                                             "an antenna's name, or ");
  }
  return settings;
}

/// What an unpolarised source of 1 Jy gives in the mean of the two feeds.
SkyImage power_of(const BeamMap& map, const Simulation& simulation) {
  SkyImage power;
  power.width = power.height = map.size;
  power.pixel_rad = map.pixel_rad;
  power.centre = map.centre;
  power.frequency_hz = map.frequency_hz;
  power.bandwidth_hz = std::abs(simulation.observation.channel_width_hz);
  power.start = map.time;
  power.telescope = simulation.telescope.name;
  power.telescope_itrf_m = simulation.telescope.centre_itrf_m;
  power.precision = FloatWidth::double_precision;
  power.pixels.resize(map.size * map.size);
  for (std::size_t k = 0; k < map.jones.size(); ++k) power.pixels[k / 4] += std::norm(map.jones[k]) / 2;
  return power;
}

}  // namespace

void run(const BeamCommand& command) {
  const Configuration configuration =
      read_configuration(command.configuration, command.assignments, Reading::all_but_sky);
  const Simulation& simulation = configuration.simulation;
  const BeamMapSettings settings = parse_settings(command, simulation);
  const fs::path fits_path = command.output.value_or(fs::path(command.configuration).stem().string() + "-beam.fits");
  const fs::path png_path = command.png.value_or(fs::path(fits_path).replace_extension(".png"));
  claim_output(fits_path, ".fits", configuration.inputs);
  claim_output(png_path, ".png", configuration.inputs);
  detail::StagedFile fits(fits_path, command.overwrite);
  detail::StagedFile png(png_path, command.overwrite);

  const Runtime runtime;
  const BeamMap map = map_beam(simulation, settings);
  SkyImage power = power_of(map, simulation);
  const std::string& antenna = simulation.telescope.antennas[settings.antenna].name;
  power.history = {fmt::format("The beam of antenna {}, by {}, from:", antenna, made_by()), simulation.history,
                   "SHA-256 of the inputs:", provenance_of("", configuration.inputs).checksums};
  const double peak = std::ranges::max(power.pixels);
  if (peak == 0) detail::warn("the beam is 0 everywhere; the phase centre may be below the horizon at this time");
  detail::write_beam_fits(fits, power, map.jones);
  detail::draw_beam(antenna, power).canvas().write_png(png);
  detail::StagedFile::commit_together({&png, &fits});
  say(fmt::format("wrote {} and {}: {} at {:g} MHz, {:.3g} degrees across, peak power {:.4g}", fits_path.string(),
                  png_path.string(), antenna, map.frequency_hz / 1e6,
                  2 * std::asin(std::min(map.pixel_rad * map.size / 2, 1.0)) / degree, peak));
}

}  // namespace fringekit::cli
