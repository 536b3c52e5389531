#include "pipeline/simulate/header.hpp"

#include <cmath>

#include "fringekit/core/constants.hpp"
#include "pipeline/simulate/scene.hpp"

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
  if (unturned == header.telescope.antennas.size()) header.polarisation_frame = PolarisationFrame::sky;
  if (on_mounts == header.telescope.antennas.size() && observation.conventions == Conventions::standard &&
      !observation.drift) {
    header.polarisation_frame = PolarisationFrame::feeds;
  }
}

}  // namespace

VisibilityHeader make_header(const Simulation& simulation, std::int64_t rows, FloatWidth precision) {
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

}  // namespace fringekit::detail
