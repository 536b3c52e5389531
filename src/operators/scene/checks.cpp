#include "operators/scene/checks.hpp"

#include "fringekit/astro/axes.hpp"
#include "fringekit/core/constants.hpp"
#include "model/shapelets.hpp"
#include "model/sky_walk.hpp"
#include "operators/scene/scene.hpp"

namespace fringekit::detail {
namespace {

constexpr std::int64_t most_antennas = 32'768;
constexpr std::int64_t most_times = 1'000'000;
constexpr std::int64_t most_channels = 1'000'000;
constexpr double longest_observation_s = 1e9;
constexpr double most_samples = 1e14;
constexpr double highest_frequency_hz = 1e15;
constexpr double farthest_antenna_m = 1e9;
constexpr double largest_position_error_m = 1e5;

bool is_on_sphere(const Direction& direction) {
  return std::isfinite(direction.ra_rad) && std::abs(direction.dec_rad) <= pi / 2 * (1 + 1e-15);
}

void check_telescope(const Telescope& telescope, const Observation& observation) {
  const auto antennas = std::ssize(telescope.antennas);
  require(antennas >= 1 && antennas <= most_antennas, "the telescope has ", antennas, " antennas; expected 1 to ",
          most_antennas);
  require(observation.cross_correlations || observation.autocorrelations,
          "neither cross-correlations nor auto-correlations are asked for");
  require(antennas > 1 || observation.autocorrelations,
          "the telescope has one antenna, and so no baseline; add another, or ask for autocorrelations");
  const double radius_m = std::sqrt(dot(telescope.centre_itrf_m, telescope.centre_itrf_m));
  require(radius_m > 6e6 && radius_m < 7e6, "the telescope's centre is ", radius_m,
          " m from the Earth's; expected an ITRF position near the surface");
  for (const Antenna& antenna : telescope.antennas) {
    const double distance_m = std::sqrt(dot(antenna.itrf_m, antenna.itrf_m));
    require(distance_m > 6e6 && distance_m < farthest_antenna_m, "antenna '", antenna.name, "' is ", distance_m,
            " m from the Earth's centre; expected an ITRF position, not an offset");
    require(
        dot(antenna.position_error_m, antenna.position_error_m) <= largest_position_error_m * largest_position_error_m,
        "antenna '", antenna.name, "' needs a position error of at most ", largest_position_error_m, " m");
  }
}

void check_observation(const Observation& observation) {
  require(observation.drift || is_on_sphere(observation.phase_centre), "the phase centre has a right ascension of ",
          observation.phase_centre.ra_rad, " and a declination of ", observation.phase_centre.dec_rad,
          " radians; expected finite angles, the second within 90 degrees");
  require(observation.times >= 1 && observation.times <= most_times, "times is ", observation.times, "; expected 1 to ",
          most_times, observation.times == 0 ? ", or a schedule beside the simulation" : "");
  require(observation.channels >= 1 && observation.channels <= most_channels, "channels is ", observation.channels,
          "; expected 1 to ", most_channels);
  require(is_positive(observation.integration_s), "integration_s is ", observation.integration_s,
          "; expected a time above 0");
  const double duration_s = static_cast<double>(observation.times) * observation.integration_s;
  require(duration_s <= longest_observation_s, "times x integration_s is ", duration_s, " s; expected at most ",
          longest_observation_s);
  require(is_positive(observation.first_frequency_hz), "first_frequency_hz is ", observation.first_frequency_hz,
          "; expected a frequency above 0");
  require(is_positive(std::abs(observation.channel_width_hz)), "channel_width_hz is ", observation.channel_width_hz,
          "; expected a finite width other than 0");
  const double last_hz = channel_frequency_hz(observation, observation.channels - 1);
  require(is_positive(last_hz), "channel_width_hz puts the last channel at ", last_hz,
          " Hz; expected a frequency above 0");
  const auto [lowest_hz, highest_hz] = std::minmax(observation.first_frequency_hz, last_hz);
  require(std::abs(observation.channel_width_hz) <= 2 * lowest_hz, "a channel at ", lowest_hz, " Hz that is ",
          std::abs(observation.channel_width_hz),
          " Hz wide reaches below 0 Hz; first_frequency_hz and channel_width_hz are both in Hz");
  require(highest_hz <= highest_frequency_hz, "the highest channel is at ", highest_hz, " Hz; expected at most ",
          highest_frequency_hz);
  const EarthOrientation& earth = observation.earth;
  require(all_finite(std::array{observation.start.day, observation.start.fraction, earth.ut1_minus_utc_s,
                                earth.polar_x_rad, earth.polar_y_rad}),
          "the start and the Earth's orientation must be finite");
  const double width_hz = smearing_width_hz(observation);
  const double time_s = smearing_time_s(observation);
  require(width_hz >= 0 && width_hz <= 2 * lowest_hz, "the smearing is over ", width_hz,
          " Hz; expected 0 to twice the lowest frequency");
  require(time_s >= 0 && time_s <= longest_observation_s, "the smearing is over ", time_s, " s; expected 0 to ",
          longest_observation_s);
  const BaselineFilter& filter = observation.filter;
  require(filter.shortest >= 0 && filter.shortest <= filter.longest, "the baseline filter runs from ", filter.shortest,
          " to ", filter.longest, "; expected 0 <= shortest <= longest");
}

void check_gain_table(const Simulation& simulation, const GainTable& table, FloatWidth precision) {
  const Observation& observation = simulation.observation;
  const auto antennas = simulation.telescope.antennas.size();
  require(table.times == 1 || table.times == observation.times, "the gain table has ", table.times,
          " times; expected 1, or the observation's ", observation.times);
  require(table.feeds == 1 || (table.feeds == 2 && observation.polarisation != Polarisation::scalar),
          "the gain table has ", table.feeds, " feeds; expected 1, or 2 unless the polarisation is scalar");
  require(std::all_of(table.frequency_hz.begin(), table.frequency_hz.end(), is_positive),
          "the gain table's frequencies must be above 0");
  const double expected = static_cast<double>(table.times) * static_cast<double>(antennas) * table.feeds *
                          static_cast<double>(std::max<std::size_t>(table.frequency_hz.size(), 1));
  require(static_cast<double>(table.values.size()) == expected, "the gain table has ", table.values.size(),
          " values; its axes and the telescope's ", antennas, " antennas call for ", expected);
  require(are_voltages(table.values, precision),
          "the gain table holds a value that is not finite, or whose power this precision cannot hold");

  if (table.frequency_hz.size() < 2) return;
  const auto [lowest, highest] = std::minmax_element(table.frequency_hz.begin(), table.frequency_hz.end());
  const Band band(observation);
  const double step_hz = (*highest - *lowest) / static_cast<double>(table.frequency_hz.size() - 1);
  const double reach_hz = std::max(step_hz, std::abs(observation.channel_width_hz)) * (1 + 1e-9);
  const bool covers = band.lowest_hz >= *lowest - reach_hz && band.highest_hz <= *highest + reach_hz;
  // OSKAR takes the nearest entry at any distance.
  const bool oskar_would = observation.conventions == Conventions::oskar && !band.is_in_other_unit(*highest);
  require(covers || oskar_would, band.text(), " reaches beyond the gain table's frequencies (", *lowest, " to ",
          *highest, " Hz); check that those of gains.file are in Hz, and that they cover every channel");
}

void check_random_gains(const RandomGains& gains) {
  require(gains.amplitude_rms >= 0 && gains.amplitude_rms <= 1, "the gains' amplitudes vary by ", gains.amplitude_rms,
          "; expected a fraction from 0 to 1");
  require(gains.phase_rms_rad >= 0 && gains.phase_rms_rad <= 1e6 && is_zero_or_more(gains.interval_s),
          "random gains need a finite spread of phases and interval, each 0 or more");
}

void check_noise(const Simulation& simulation, const Noise& noise, FloatWidth precision) {
  const Observation& observation = simulation.observation;
  const double root_samples = std::sqrt(2 * std::abs(observation.channel_width_hz) * observation.integration_s);
  const auto check_sefd = [&](double sefd_jy) {
    require(sefd_jy >= 0 && sefd_jy / root_samples < largest_number(precision) / 10, "sefd_jy is ", sefd_jy,
            "; expected 0 or more, and noise that this precision can hold");
  };
  const auto& table = noise.table_sefd_jy;
  if (table.empty() && noise.frequency_hz.empty()) return check_sefd(noise.sefd_jy);
  const std::size_t columns = std::max<std::size_t>(noise.frequency_hz.size(), 1);
  const std::size_t antennas = simulation.telescope.antennas.size();
  require(table.size() == columns || table.size() == columns * antennas, "the SEFD table has ", table.size(),
          " values; expected ", columns, " for all antennas, or as many for each of the ", antennas);
  require(are_increasing_frequencies(noise.frequency_hz),
          "the SEFD table's frequencies must be above 0 and increasing");
  std::for_each(table.begin(), table.end(), check_sefd);
  if (columns > 1) Band(observation).require_covered("the SEFD table", noise.frequency_hz, rounded_table_reach);
}

}  // namespace

Band::Band(const Observation& observation)
    : lowest_hz(observation.first_frequency_hz),
      highest_hz(channel_frequency_hz(observation, observation.channels - 1)) {
  if (highest_hz < lowest_hz) std::swap(lowest_hz, highest_hz);
}

Band::Band(const std::vector<double>& channel_hz)
    : lowest_hz(std::min(channel_hz.front(), channel_hz.back())),
      highest_hz(std::max(channel_hz.front(), channel_hz.back())) {}

void Band::require_near(const char* name, const std::vector<double>& table_hz, double factor) const {
  require(
      lowest_hz * factor >= table_hz.front() && highest_hz <= table_hz.back() * factor, text(),
      " reaches too far beyond ", name, " (", table_hz.front(), " to ", table_hz.back(),
      " Hz); check the table's unit, and extend it or change observation.first_frequency_hz and observation.channels");
}

void Band::require_covered(const char* name, const std::vector<double>& table_hz, double factor) const {
  require_near(name, table_hz, factor);
  if (lowest_hz >= table_hz.front() * (1 - 1e-9) && highest_hz <= table_hz.back() * (1 + 1e-9)) return;
  warn(message(text(), " reaches a little beyond ", name, " (", table_hz.front(), " to ", table_hz.back(),
               " Hz); the values at its nearer end serve there"));
}

void check_instrument(const Simulation& simulation, FloatWidth precision) {
  const Observation& observation = simulation.observation;
  check_telescope(simulation.telescope, observation);
  check_observation(observation);
  const double samples = static_cast<double>(correlation_count(observation) * rows_per_time(simulation)) *
                         static_cast<double>(observation.times) * static_cast<double>(observation.channels);
  require(samples <= most_samples, "the observation has ", samples,
          " samples (rows x channels x correlations); expected at most ", most_samples);
  check_beams(simulation, precision);
  if (simulation.gain_table) check_gain_table(simulation, *simulation.gain_table, precision);
  if (simulation.random_gains) check_random_gains(*simulation.random_gains);
  if (simulation.ionosphere) check_ionosphere(simulation, *simulation.ionosphere);
  if (simulation.noise) check_noise(simulation, *simulation.noise, precision);
}

namespace {

/// Whether a source is a power law that stays far below `largest_jy`, which is much quicker to tell than its flux.
bool is_mild_power_law(const Source& source, const std::vector<double>& channel_hz, double largest_jy) {
  if (source.spectrum != SpectrumKind::logarithmic || source.spectral_terms.size() != 1 ||
      source.reference_wavelength_m)
    return false;
  // Within a factor of 1000 in frequency, such an index changes the flux by at most 1e15.
  const auto is_near = [&](double hz) {
    return hz < 1e3 * source.reference_frequency_hz && source.reference_frequency_hz < 1e3 * hz;
  };
  return std::abs(source.spectral_terms[0]) <= 5 && is_near(channel_hz.front()) && is_near(channel_hz.back()) &&
         std::ranges::all_of(source.stokes_jy, [&](double jy) { return std::abs(jy) <= 1e-16 * largest_jy; });
}

void check_source(const Source& source, const std::vector<double>& channel_hz, double largest_jy) {
  const auto require_of_source = [&](bool holds, const char* expected) {
    require(holds, "source '", source.name, "' needs ", expected);
  };
  require_of_source(is_on_sphere(source.direction),
                    "a finite right ascension, and a declination within 90 degrees (pi / 2 in dec_rad)");
  require_of_source(all_finite(source.stokes_jy) && all_finite(source.spectral_terms),
                    "finite fluxes and spectral terms");
  require_of_source(source.spectral_terms.empty() || is_positive(source.reference_frequency_hz),
                    "a reference frequency above 0");
  const Band band(channel_hz);
  const auto& terms = source.spectral_terms;
  if (band.is_in_other_unit(source.reference_frequency_hz) &&
      std::any_of(terms.begin(), terms.end(), [](double term) { return term != 0; })) {
    throw InputError(message("source '", source.name, "' has its reference frequency at ",
                             source.reference_frequency_hz, " Hz, far from ", band.text(), "; give both in Hz"));
  }
  const Ellipse& shape = source.shape;
  require_of_source(shape.major_rad >= 0 && shape.major_rad <= pi && shape.minor_rad >= 0 && shape.minor_rad <= pi &&
                        std::isfinite(shape.position_angle_rad),
                    "a finite position angle, and axes from 0 to 180 degrees");

  for (const ShapeletTerm& term : source.shapelet) {
    require_of_source(std::min(term.major_order, term.minor_order) >= 0 &&
                          std::max(term.major_order, term.minor_order) <= highest_shapelet_order &&
                          std::abs(term.weight) <= 1e6,
                      "shapelet coefficients of at most 1e6, with orders from 0 to 100");
  }

  const auto require_held = [&](const StokesFlux& stokes_jy, double frequency_hz) {
    for (const double flux : stokes_jy) {
      require(std::abs(flux) * (source.shapelet.empty() ? 1 : 1e10) <= largest_jy, "source '", source.name,
              "' reaches ", flux, " Jy at ", frequency_hz,
              " Hz, which this precision cannot hold; check its flux and spectral terms");
    }
  };
  if (has_plain_spectrum(source)) {
    if (is_mild_power_law(source, channel_hz, largest_jy)) return;
    // A fitted spectrum runs away outside its band, and so first at one end of ours.
    require_held(flux_at(source, channel_hz.front()), channel_hz.front());
    require_held(flux_at(source, channel_hz.back()), channel_hz.back());
    return;
  }
  std::vector<StokesFlux> spectrum(channel_hz.size());
  flux_at(source, channel_hz, spectrum);
  for (std::size_t channel = 0; channel < spectrum.size(); ++channel)
    require_held(spectrum[channel], channel_hz[channel]);
}

}  // namespace

void check_sources(const Sky& sky, const std::vector<double>& channel_hz, double largest_jy) {
  require(sky.size() <= INT32_MAX, "the sky has more than ", INT32_MAX, " sources");
  for_each_source(sky, [&](std::int64_t index, const Source& source) {
    try {
      check_source(source, channel_hz, largest_jy);
    } catch (const InputError&) {
      // The source may lack its name, so it is refused again with it.
      Source named = sky.named(index);
      if (named.name.empty()) named.name = message("number ", index);
      check_source(named, channel_hz, largest_jy);
      throw;
    }
  });
}

void check_sky(const Simulation& simulation, FloatWidth precision) {
  check_sources(simulation.sky, channel_frequencies_hz(simulation.observation), largest_number(precision));
}

}  // namespace fringekit::detail
