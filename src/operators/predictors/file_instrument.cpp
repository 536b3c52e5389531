#include "operators/predictors/file_instrument.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "astro/mount.hpp"
#include "core/message.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/core/constants.hpp"
#include "model/sky_walk.hpp"
#include "model/true_position.hpp"
#include "operators/drawn/task.hpp"
#include "operators/predictors/correlations.hpp"
#include "operators/scene/mounted_beams.hpp"

namespace fringekit::detail {
namespace {

template <class... Kinds>
bool is_one_of(const Beam& beam) {
  return (std::holds_alternative<Kinds>(beam) || ...);
}

bool is_oskar(const SkyPredictionSettings& settings) {
  return settings.simulation && settings.simulation->observation.conventions == Conventions::oskar;
}

bool has_beam_offsets(const VisibilityHeader& header) {
  return std::ranges::any_of(header.telescope.antennas,
                             [](const Antenna& antenna) { return antenna.beam_offset_rad != std::array<double, 2>{}; });
}

/// Along the l and m of the dish. As CASA reads BEAM_OFFSET, its first axis runs against l, and on an alt-azimuth mount
/// it turns with the file's first feed.
std::array<double, 2> beam_offset_rad(const Antenna& in_file) {
  const double l = -in_file.beam_offset_rad[0], m = in_file.beam_offset_rad[1];
  const double angle_rad = in_file.mount == Mount::alt_azimuth ? in_file.feed_angle_rad : 0;
  return {l * std::cos(angle_rad) + m * std::sin(angle_rad), m * std::cos(angle_rad) - l * std::sin(angle_rad)};
}

/// Gives each feed the other's positions, weights and cables.
void exchange_feeds(StationLayout& layout) {
  for (std::size_t k = 0; k < std::min(layout.elements.size(), layout.y_elements.size()); ++k) {
    StationElement &x = layout.elements[k], &y = layout.y_elements[k];
    y.feed_angle_rad = x.feed_angle_rad;
    y.type = x.type;
    std::swap(x, y);
  }
  for (StationLayout& tile : layout.tiles) exchange_feeds(tile);
}

bool has_other_effects(const SkyPredictionSettings& settings) {
  if (!settings.simulation) return false;
  const Simulation& simulation = *settings.simulation;
  const Observation& observation = simulation.observation;
  const auto is_misplaced = [](const Antenna& antenna) { return antenna.position_error_m != Vector3{}; };
  return is_oskar(settings) || simulation.gain_table || simulation.random_gains || simulation.pointing_errors ||
         simulation.ionosphere || !simulation.steering.empty() || is_scalar(settings) ||
         observation.filter.shortest > 0 || std::isfinite(observation.filter.longest) ||
         observation.smearing_width_hz || observation.smearing_time_s || simulation.shared_horizon ||
         std::ranges::any_of(settings.antennas, is_misplaced);
}

}  // namespace

bool has_beams(const SkyPredictionSettings& settings) {
  return !std::ranges::all_of(settings.beams, is_one_of<NoBeam>);
}

bool is_scalar(const SkyPredictionSettings& settings) {
  return settings.simulation && settings.simulation->observation.polarisation == Polarisation::scalar;
}

bool has_shapelets(const Sky& sky) {
  return any_source(sky, [](const Source& source) { return !source.shapelet.empty(); });
}

bool may_need_simulator(const VisibilityHeader& header, const SkyPredictionSettings& settings) {
  return !header.phase_centre || has_beams(settings) || has_other_effects(settings) ||
         spans_continents(header.telescope);
}

bool needs_simulator(const Sky& sky, const RowSummary& part, const SkyPredictionSettings& settings) {
  const std::optional<Direction>& centre = part.header->phase_centre;
  if (!centre || has_beams(settings) || has_other_effects(settings)) return true;
  if (!settings.horizon || !part.has_horizon || !spans_continents(part.header->telescope)) return false;
  // The row kernel knows one horizon for each row, not two.
  return part.lowest_altitude_rad <= 0 || any_source(sky, [&](const Source& source) {
           return direction_cosines(source.direction, *centre)[2] < std::cos(part.lowest_altitude_rad);
         });
}

VisibilityHeader centred_header(VisibilityHeader header) {
  header.pointing = header.tile_pointing = std::nullopt;
  header.beam_fault.clear();
  header.stares_at_zenith = false;
  for (Antenna& antenna : header.telescope.antennas) antenna.beam_offset_rad = {};
  return header;
}

std::vector<Antenna> antennas_of(const VisibilityHeader& header, const SkyPredictionSettings& settings) {
  std::vector<Antenna> antennas = header.telescope.antennas;
  require(settings.antennas.empty() || settings.antennas.size() == antennas.size(), "the settings have ",
          settings.antennas.size(), " antennas; expected none, or the file's ", antennas.size());
  // A row of a Measurement Set without a position only keeps the antennas' numbers apart.
  const auto is_placed = [](const Antenna& antenna) { return antenna.itrf_m != Vector3{}; };
  const auto first = std::ranges::find_if(antennas, is_placed);
  const Vector3 stand_in_m = first != antennas.end() ? first->itrf_m : header.telescope.centre_itrf_m;
  for (std::size_t k = 0; k < antennas.size(); ++k) {
    if (!is_placed(antennas[k])) antennas[k].itrf_m = stand_in_m;
    if (settings.antennas.empty()) continue;
    antennas[k].type = settings.antennas[k].type;
    antennas[k].feed_angle_rad = settings.antennas[k].feed_angle_rad;
    if (!settings.simulation) continue;
    antennas[k].mount = settings.antennas[k].mount;
    const Antenna& listed = settings.antennas[k];
    antennas[k].position_error_m = listed.position_error_m;
    // OSKAR's own files hold the true positions, which have the errors in them already.
    if (distance_between(antennas[k].itrf_m, true_position_m(listed)) <
        distance_between(listed.position_error_m, {}) / 100)
      antennas[k].itrf_m = listed.itrf_m;
  }
  return antennas;
}

void require_same_feed_angles(const std::vector<RowSummary>& parts, const SkyPredictionSettings& settings) {
  if (!settings.simulation || settings.antennas.empty() || !has_beams(settings)) return;
  const VisibilityHeader& first = *parts.front().header;
  const auto are_alike = [](const Antenna& a, const Antenna& b) {
    return std::abs(std::remainder(a.feed_angle_rad - b.feed_angle_rad, 2 * pi)) < 1e-5;
  };
  for (const RowSummary& part : parts) {
    require(std::ranges::equal(first.telescope.antennas, part.header->telescope.antennas, are_alike),
            "the feeds of field ", part.header->field, ", window ", part.header->window,
            " are at other angles than those of field ", first.field, ", window ", first.window,
            ", so one instrument cannot serve both; predict them apart, with --window or --field");
  }
}

bool looks_at_zenith(const VisibilityHeader& header, const SkyPredictionSettings& settings) {
  return !header.phase_centre || (header.stares_at_zenith && std::ranges::any_of(settings.beams, is_dish));
}

Simulation simulation_of(const RowSummary& part, const SkyPredictionSettings& settings) {
  const VisibilityHeader& header = *part.header;
  require(header.beam_fault.empty() || !has_beams(settings), "a beam cannot be applied to field ", header.field, ": ",
          header.beam_fault, "; --beam-at-phase-centre takes every beam to point there");
  const auto has_tiles = [](const Beam& beam) {
    return std::holds_alternative<ApertureArray>(beam) && !std::get<ApertureArray>(beam).layout.tiles.empty();
  };
  require(!header.tile_pointing || std::ranges::none_of(settings.beams, has_tiles), "the tiles of field ", header.field,
          " point elsewhere than their stations, which is not supported; --beam-at-phase-centre steers both there");
  Simulation simulation;
  simulation.telescope = header.telescope;
  simulation.telescope.antennas = antennas_of(header, settings);
  simulation.beams = settings.beams;
  // The file's X is the dipole that points east, which the header calls y.
  for (Beam& beam : simulation.beams) {
    auto* const station = std::get_if<ApertureArray>(&beam);
    if (station == nullptr || !header.feeds_renamed || is_oskar(settings)) continue;
    if (has_dipoles(beam)) station->element.swap_xy = true;
    if (!is_scalar(settings)) exchange_feeds(station->layout);
  }
  for (Antenna& antenna : simulation.telescope.antennas) {
    const int index = beam_index(simulation, antenna);
    require(index >= 0 && index < beam_count(simulation), "antenna '", antenna.name, "' has no beam");
    if (is_oskar(settings) || !turns_with_mount(beam_at(simulation, index))) antenna.feed_angle_rad = 0;
  }
  if (has_beam_offsets(header) && !std::ranges::all_of(settings.beams, is_one_of<NoBeam, IsotropicBeam>)) {
    require(std::ranges::all_of(settings.beams, is_dish),
            "the file's BEAM_OFFSET is not 0, and can be applied only if every antenna has a dish's beam.type; "
            "--beam-at-phase-centre passes over it");
    std::ranges::transform(header.telescope.antennas,
                           std::back_inserter(simulation.pointing_errors.emplace().offset_rad), beam_offset_rad);
  }

  Observation& observation = simulation.observation;
  observation.drift = looks_at_zenith(header, settings);
  observation.phase_centre = pointing_of(header).value_or(Direction{});
  observation.earth = header.earth;
  observation.polarisation = has_circular_feeds(header) ? Polarisation::circular : Polarisation::linear;
  observation.horizon_clip = settings.horizon && part.has_horizon;
  observation.start = part.times.front();
  observation.integration_s = 1;
  observation.times = 1;
  observation.smearing = false;
  observation.autocorrelations = part.has_autocorrelations || header.telescope.antennas.size() == 1;
  if (!settings.simulation) return simulation;

  const Observation& configured = settings.simulation->observation;
  simulation.shared_horizon = settings.simulation->shared_horizon;
  const auto& steering = settings.simulation->steering;
  for (std::size_t k = 0; !steering.empty() && !settings.beam_at_phase_centre && k < header.telescope.antennas.size();
       ++k) {
    const std::size_t simulated = k < settings.simulated_antennas.size() ? settings.simulated_antennas[k] : k;
    require(simulated < steering.size(), "there is steering for ", steering.size(), " antennas; the file has more");
    simulation.steering.push_back(steering[simulated]);
  }
  observation.conventions = configured.conventions;
  observation.filter = configured.filter;
  if (configured.polarisation == Polarisation::scalar) observation.polarisation = Polarisation::scalar;
  // A drift scan's own sidereal time holds UT1.
  if (configured.earth.ut1_minus_utc_s != 0 && header.phase_centre) {
    observation.earth.ut1_minus_utc_s = configured.earth.ut1_minus_utc_s;
  }
  if (configured.earth.polar_x_rad != 0) observation.earth.polar_x_rad = configured.earth.polar_x_rad;
  if (configured.earth.polar_y_rad != 0) observation.earth.polar_y_rad = configured.earth.polar_y_rad;
  return simulation;
}

PolarisationFrame natural_frame(const VisibilityHeader& header, const SkyPredictionSettings& settings) {
  if (!has_beams(settings) || is_scalar(settings)) return PolarisationFrame::sky;
  const bool on_mounts = std::ranges::all_of(settings.beams, turns_with_mount) && !is_oskar(settings) &&
                         !looks_at_zenith(header, settings);
  return on_mounts ? PolarisationFrame::feeds : PolarisationFrame::feed_angles;
}

bool has_round_beams(const VisibilityHeader& header, const SkyPredictionSettings& settings) {
  const bool off_axis = has_beam_offsets(header) || (settings.simulation && settings.simulation->pointing_errors);
  return std::ranges::none_of(settings.beams, [&](const Beam& beam) {
    return is_one_of<TabulatedBeam, CosineTaperBeam>(beam) || (off_axis && is_dish(beam));
  });
}

}  // namespace fringekit::detail
