#include "pipeline/simulate/header.hpp"

#include <cmath>

#include "fringekit/core/constants.hpp"
#include "operators/scene/checks.hpp"
#include "operators/scene/corruptions.hpp"

namespace fringekit::detail {
namespace {

std::vector<Correlation> correlations_of(Polarisation polarisation) {
  if (polarisation == Polarisation::scalar) return {Correlation::xx};
  if (polarisation == Polarisation::linear) return {Correlation::xx, Correlation::xy, Correlation::yx, Correlation::yy};
  return {Correlation::rr, Correlation::rl, Correlation::lr, Correlation::ll};
}

void describe_feeds(const Simulation& simulation, VisibilityHeader& header) {
  std::size_t unturned = 0;
  std::size_t on_mounts = 0;
  for (Antenna& antenna : header.telescope.antennas) {
    const Beam& beam = beam_of(simulation, antenna);
    if (std::holds_alternative<NoBeam>(beam)) {
      ++unturned;
    } else if (const auto* field = std::get_if<FieldBeam>(&beam)) {
      antenna.mount = Mount::fixed;
      antenna.feed_angle_rad = field->feed_angle_rad;
    } else if (has_dipoles(beam)) {
      antenna.mount = Mount::fixed;
      antenna.feed_angle_rad = std::get<ApertureArray>(beam).element.swap_xy ? 0 : pi / 2;
    } else {
      ++on_mounts;
    }
  }
  const Observation& observation = simulation.observation;
  const std::size_t antennas = header.telescope.antennas.size();
  // Scalar mode has no feeds to turn.
  if (unturned == antennas || observation.polarisation == Polarisation::scalar) {
    header.polarisation_frame = PolarisationFrame::sky;
  } else if (on_mounts == antennas && observation.conventions == Conventions::standard && !observation.drift) {
    header.polarisation_frame = PolarisationFrame::feeds;
  } else {
    header.polarisation_frame = PolarisationFrame::feed_angles;
  }
}

/// An axis along which nothing changes has one entry.
std::vector<std::vector<float>> antenna_sigmas_jy(const Simulation& simulation, const Noise& noise) {
  const auto is_uniform = [](const auto& values) {
    return std::adjacent_find(values.begin(), values.end(), std::not_equal_to<>()) == values.end();
  };
  const bool by_antenna = noise.table_sefd_jy.size() > std::max<std::size_t>(noise.frequency_hz.size(), 1);
  std::vector<std::vector<float>> sigmas_jy(by_antenna ? simulation.telescope.antennas.size() : 1);
  for (std::int64_t antenna = 0; antenna < std::ssize(sigmas_jy); ++antenna) {
    std::vector<float> spectrum(noise.frequency_hz.size() > 1 ? simulation.observation.channels : 1);
    for (std::int64_t channel = 0; channel < std::ssize(spectrum); ++channel) {
      const double root = root_sigma(simulation, noise, antenna, channel);
      spectrum[channel] = static_cast<float>(std::min(root * root, largest_number(FloatWidth::single_precision)));
    }
    sigmas_jy[antenna] = is_uniform(spectrum) ? std::vector{spectrum.front()} : spectrum;
  }
  if (is_uniform(sigmas_jy)) sigmas_jy.resize(1);
  return sigmas_jy;
}

}  // namespace

VisibilityHeader make_header(const Simulation& simulation, FloatWidth precision) {
  const Observation& observation = simulation.observation;
  VisibilityHeader header;
  header.telescope = simulation.telescope;
  if (!observation.drift) header.phase_centre = observation.phase_centre;
  if (observation.conventions == Conventions::standard) header.earth = observation.earth;
  header.rows = rows_per_time(simulation) * observation.times;
  header.frequency_hz = channel_frequencies_hz(observation);
  header.channel_width_hz.assign(observation.channels, std::abs(observation.channel_width_hz));
  header.correlations = correlations_of(observation.polarisation);
  header.precision = precision;
  header.history = simulation.history;
  // OSKAR writes its smearing time there. Otherwise the exposure is the time that the noise is averaged over.
  if (observation.conventions == Conventions::oskar) header.exposure_s = observation.smearing_time_s;
  header.field_name = observation.field_name;
  if (simulation.noise) header.antenna_sigma_jy = antenna_sigmas_jy(simulation, *simulation.noise);
  describe_feeds(simulation, header);
  return header;
}

}  // namespace fringekit::detail
