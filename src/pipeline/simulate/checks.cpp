#include "pipeline/simulate/checks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "fringekit/astro/axes.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "pipeline/simulate/message.hpp"
#include "pipeline/simulate/scene.hpp"

namespace fringekit::detail {
namespace {

constexpr std::int64_t most_antennas = 32'768;
constexpr std::int64_t most_times = 1'000'000;
constexpr std::int64_t most_channels = 1'000'000;
constexpr double longest_observation_s = 1e9;
constexpr double most_samples = 1e14;
constexpr double highest_frequency_hz = 1e15;
constexpr double farthest_antenna_m = 1e9;
constexpr double farthest_reference_ratio = 1e3;

template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) throw InputError(message(parts...));
}

bool is_positive(double value) { return value > 0 && std::isfinite(value); }

template <class Values>
bool all_finite(const Values& values) {
  return std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); });
}

bool is_on_sphere(const Direction& direction) {
  return std::isfinite(direction.ra_rad) && std::abs(direction.dec_rad) <= pi / 2 * (1 + 1e-15);
}

void check_telescope(const Telescope& telescope, bool autocorrelations) {
  const auto antennas = std::ssize(telescope.antennas);
  require(antennas >= 1 && antennas <= most_antennas, "the telescope has ", antennas, " antennas; expected 1 to ",
          most_antennas);
  require(antennas > 1 || autocorrelations,
          "the telescope has one antenna, and so no baseline; add another, or ask for autocorrelations");
  const double radius_m = std::sqrt(dot(telescope.centre_itrf_m, telescope.centre_itrf_m));
  require(radius_m > 6e6 && radius_m < 7e6, "the telescope's centre is ", radius_m,
          " m from the Earth's; expected an ITRF position near the surface");
  for (const Antenna& antenna : telescope.antennas) {
    const double distance_m = std::sqrt(dot(antenna.itrf_m, antenna.itrf_m));
    require(distance_m > 6e6 && distance_m < farthest_antenna_m, "antenna '", antenna.name, "' is ", distance_m,
            " m from the Earth's centre; expected an ITRF position, not an offset");
  }
}

void check_observation(const Observation& observation) {
  require(is_on_sphere(observation.phase_centre),
          "the phase centre needs a finite right ascension, and a declination from -90 to 90 degrees");
  require(observation.times >= 1 && observation.times <= most_times, "times is ", observation.times, "; expected 1 to ",
          most_times);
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
}

void check_source(const Source& source, const Observation& observation, double largest_jy) {
  const auto require_of_source = [&](bool holds, const char* expected) {
    require(holds, "source '", source.name, "' needs ", expected);
  };
  require_of_source(is_on_sphere(source.direction), "a finite right ascension, and a declination within 90 degrees");
  require_of_source(all_finite(source.stokes_jy) && all_finite(source.spectral_terms),
                    "finite fluxes and spectral terms");
  require_of_source(source.spectral_terms.empty() || is_positive(source.reference_frequency_hz),
                    "a reference frequency above 0");
  require_of_source(has_plain_spectrum(source), "a spectrum without samples or a rotation measure to be simulated");
  const Ellipse& shape = source.shape;
  require_of_source(shape.major_rad >= 0 && shape.major_rad <= pi && shape.minor_rad >= 0 && shape.minor_rad <= pi &&
                        std::isfinite(shape.position_angle_rad),
                    "a finite position angle, and axes from 0 to 180 degrees");

  // A fitted spectrum runs away outside its band, and so first at one end of ours.
  double brightest_jy = 0;
  for (const double flux : source.stokes_jy) brightest_jy = std::max(brightest_jy, std::abs(flux));
  for (const std::int64_t channel : {std::int64_t{0}, observation.channels - 1}) {
    const double frequency_hz = channel_frequency_hz(observation, channel);
    const double flux =
        spectral_flux(spectral_model(source), brightest_jy, frequency_hz / source.reference_frequency_hz,
                      source.spectral_terms.data(), std::ssize(source.spectral_terms));
    require(std::abs(flux) <= largest_jy, "source '", source.name, "' reaches ", flux, " Jy at ", frequency_hz,
            " Hz, which this precision cannot hold; check its flux and spectral terms");
  }
}

void check_cube(const TabulatedBeam& cube, double largest_jy) {
  const auto& planes = cube.frequency_hz;
  require(cube.correlations == 1 || cube.correlations == 2 || cube.correlations == 4, "the beam cube has ",
          cube.correlations, " correlations; expected 1, 2 or 4");
  require(cube.l_samples >= 2 && cube.m_samples >= 2 && planes.size() >= 2, "the beam cube is ", cube.l_samples, " x ",
          cube.m_samples, " x ", planes.size(), "; expected 2 samples or more in l, m and frequency");
  const double expected = static_cast<double>(cube.l_samples) * static_cast<double>(cube.m_samples) *
                          static_cast<double>(planes.size()) * cube.correlations;
  require(static_cast<double>(cube.values.size()) == expected, "the beam cube has ", cube.values.size(),
          " values; its axes call for ", expected);
  for (const auto& extent : {cube.l_extent, cube.m_extent}) {
    require(is_positive(std::abs(extent[1] - extent[0])), "the beam cube's extents need finite, distinct ends");
  }
  require(planes[0] > 0 && all_finite(planes) &&
              std::adjacent_find(planes.begin(), planes.end(), std::greater_equal<>()) == planes.end(),
          "the beam cube's frequencies must be above 0 and increasing");
  require(std::all_of(cube.values.begin(), cube.values.end(),
                      [&](const std::complex<double>& value) { return std::norm(value) <= largest_jy; }),
          "the beam cube holds a value that is not finite, or whose power this precision cannot hold");
}

/// Degrees for direction cosines, or MHz for Hz, pass every check and give plausible visibilities.
void warn_of_unlikely_units(const Simulation& simulation) {
  const Observation& observation = simulation.observation;
  const double last_hz = channel_frequency_hz(observation, observation.channels - 1);
  const double lowest_hz = std::min(observation.first_frequency_hz, last_hz);
  const double highest_hz = std::max(observation.first_frequency_hz, last_hz);
  const std::string band = message("the band (", lowest_hz, " to ", highest_hz, " Hz)");

  const auto is_far = [&](const Source& source) {
    return !source.spectral_terms.empty() && (source.reference_frequency_hz < lowest_hz / farthest_reference_ratio ||
                                              source.reference_frequency_hz > highest_hz * farthest_reference_ratio);
  };
  const auto& sources = simulation.sky.sources;
  if (const auto far = std::find_if(sources.begin(), sources.end(), is_far); far != sources.end()) {
    warn(message("source '", far->name, "' has its reference frequency at ", far->reference_frequency_hz,
                 " Hz, far from ", band,
                 "; check that both are in Hz (such sources: ", std::count_if(far, sources.end(), is_far), ")"));
  }

  const auto* const cube = std::get_if<TabulatedBeam>(&first_beam(simulation));
  if (cube == nullptr) return;
  if (highest_hz < cube->frequency_hz.front() || lowest_hz > cube->frequency_hz.back()) {
    warn(message("the beam cube's planes (", cube->frequency_hz.front(), " to ", cube->frequency_hz.back(),
                 " Hz) lie outside ", band, ", so the nearest is scaled; check that both are in Hz"));
  }
  const double reach = std::max({std::abs(cube->l_extent[0]), std::abs(cube->l_extent[1]), std::abs(cube->m_extent[0]),
                                 std::abs(cube->m_extent[1])});
  if (reach > 1) {
    warn(message("the beam cube's extents reach ", reach, "; they are read as direction cosines, not degrees"));
  }
}

}  // namespace

double noise_sigma_jy(const Simulation& simulation) {
  if (!simulation.noise) return 0;
  const Observation& observation = simulation.observation;
  return simulation.noise->sefd_jy / std::sqrt(2 * std::abs(observation.channel_width_hz) * observation.integration_s);
}

void check_inputs(const Simulation& simulation, FloatWidth precision) {
  const Observation& observation = simulation.observation;
  const auto refuse = [](bool asked, const char* what) { require(!asked, what, " cannot be simulated"); };
  const Beam& beam = first_beam(simulation);
  refuse(simulation.beams.size() > 1, "several types of antenna");
  refuse(!std::holds_alternative<NoBeam>(beam) && !std::holds_alternative<GaussianBeam>(beam) &&
             !std::holds_alternative<TabulatedBeam>(beam),
         "this kind of beam");
  refuse(simulation.pointing_errors.has_value(), "pointing errors");
  refuse(simulation.gain_table || simulation.random_gains, "gains");
  refuse(simulation.noise && !simulation.noise->table_sefd_jy.empty(), "a table of SEFDs");
  refuse(!observation.cross_correlations, "auto-correlations alone");
  refuse(!observation.horizon_clip, "a sky without a horizon");
  refuse(observation.drift, "a drift scan");
  refuse(observation.conventions == Conventions::oskar, "OSKAR's conventions");
  refuse(observation.polarisation != Polarisation::linear, "circular or scalar polarisation");
  refuse(observation.higher_antenna_first, "the other order of antennas");
  refuse(observation.filter.shortest > 0 || std::isfinite(observation.filter.longest), "a baseline filter");
  refuse(observation.smearing_width_hz || observation.smearing_time_s, "separate smearing widths");
  for (const Antenna& antenna : simulation.telescope.antennas) {
    refuse(antenna.feed_angle_rad != 0, "feed angles");
    refuse(antenna.position_error_m != Vector3{}, "position errors");
  }
  check_telescope(simulation.telescope, observation.autocorrelations);
  check_observation(observation);
  const double samples = 4 * static_cast<double>(rows_per_time(simulation)) * static_cast<double>(observation.times) *
                         static_cast<double>(observation.channels);
  require(samples <= most_samples, "the observation has ", samples,
          " samples (rows x channels x correlations); expected at most ", most_samples);

  const double largest_jy = precision == FloatWidth::single_precision ? std::numeric_limits<float>::max()
                                                                      : std::numeric_limits<double>::max();
  require(std::ssize(simulation.sky.sources) <= INT32_MAX, "the sky has more than ", INT32_MAX, " sources");
  for (const Source& source : simulation.sky.sources) check_source(source, observation, largest_jy);

  if (const auto* cube = std::get_if<TabulatedBeam>(&first_beam(simulation))) check_cube(*cube, largest_jy);
  if (const auto* gaussian = std::get_if<GaussianBeam>(&first_beam(simulation))) {
    require(gaussian->fwhm_rad > 0 && is_positive(gaussian->fwhm_rad * gaussian->reference_frequency_hz),
            "the Gaussian beam needs a finite FWHM and reference frequency above 0");
  }
  if (simulation.noise) {
    require(simulation.noise->sefd_jy >= 0 && noise_sigma_jy(simulation) < largest_jy / 10, "sefd_jy is ",
            simulation.noise->sefd_jy, "; expected 0 or more, and noise that this precision can hold");
  }
  warn_of_unlikely_units(simulation);
}

}  // namespace fringekit::detail
