#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "pipeline/simulate/fixtures.hpp"
#include "support/warnings.hpp"
#include "validation/effects.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

ApertureArray plain_station(unsigned seed = 1) { return {random_layout(5, 3, seed), {}}; }

/// Tiles that differ, each made of tiles that are alike.
ApertureArray nested_station() {
  ApertureArray station{random_layout(2, 3, 2), {}, true, false};
  station.element = {ElementKind::dipole, 0.2, true, true, true, ElementTaper::cosine, 1.5, 0};
  station.layout.tiles = {random_layout(2, 1, 3)};
  station.layout.tiles[0].tiles = {random_layout(2, 0.3, 4), random_layout(3, 0.3, 5)};
  return station;
}

ApertureArray station_with_turned_dipoles() {
  ApertureArray station = plain_station(6);
  station.layout.elements[3].feed_angle_rad = {-0.5, 1};
  station.element.taper = ElementTaper::gaussian;
  station.element.gaussian_fwhm_rad = 2;
  return station;
}

/// Tiles of dipoles over a ground plane, each turned its own way, whose feeds have other weights.
ApertureArray scattered_dipoles(ElementKind kind, double wavelengths = 0.7) {
  ApertureArray station{random_layout(2, 3, 11), {kind, wavelengths}};
  station.element.normalise = station.element.swap_xy = kind == ElementKind::dipole;
  station.element.ground_height_m = 0.05;
  StationLayout& tile = station.layout.tiles.emplace_back(random_layout(4, 1, 12));
  tile.y_elements = random_layout(4, 1, 13).elements;
  for (int k = 0; k < 4; ++k) tile.elements[k].feed_angle_rad = {1.1 * k, 0.3 - k};
  return station;
}

ApertureArray isotropic_station() {
  ApertureArray station = plain_station(7);
  station.element.kind = ElementKind::isotropic;
  return station;
}

/// Tiles that mix dipoles over a ground plane with two kinds of numerical element, and whose feeds have other weights.
ApertureArray mixed_station() {
  ApertureArray station{random_layout(2, 3, 8), {}};
  station.element.swap_xy = true;
  station.element.ground_height_m = 0.1;
  StationLayout& tile = station.layout.tiles.emplace_back(random_layout(4, 1, 9));
  tile.y_elements = random_layout(4, 1, 10).elements;
  const std::vector<double> hz{small_observation().observation.first_frequency_hz,
                               small_observation().observation.first_frequency_hz + 3.1e6};
  const std::vector<SphericalWaves> x{seeded_waves(3, 1), seeded_waves(2, 2)},
      y{seeded_waves(2, 3), seeded_waves(3, 4)};
  tile.patterns = {std::make_shared<NumericalElement>(NumericalElement{hz, x, y}), nullptr,
                   std::make_shared<NumericalElement>(NumericalElement{hz, y, {}})};
  tile.elements[1].type = 1;
  tile.elements[2].type = 2;
  return station;
}

ApertureArray mwa_station() {
  MwaTile tile{{0, 0, 1, 1, 0, 32, 1, 1}};
  tile.dead_y[7] = true;
  tile.dipole_height_m = 0.06;
  return mwa_tile_beam(tile);
}

std::vector<Beam> dishes() {
  return {GaussianBeam{1.8 * degree, 1e9},
          OskarGaussianBeam{2 * degree, 1e9},
          AiryBeam{13.5, 2},
          squinting_taper(),
          smooth_cube(2),
          smooth_cube(1),
          smooth_cube(4)};
}

std::vector<Beam> every_beam() {
  std::vector<Beam> beams = dishes();
  beams.insert(beams.end(), {NoBeam{}, IsotropicBeam{}, isotropic_station(), smooth_field(), plain_station(),
                             nested_station(), station_with_turned_dipoles(), mixed_station(), mwa_station()});
  return beams;
}

class Instrument : public testing::Test {
 protected:
  Instrument() {
    observation.times = 2;
    observation.smearing = true;
    observation.integration_s = 20;
    observation.channel_width_hz = 1e6;
    simulation.telescope.antennas[1].mount = Mount::equatorial;
    simulation.telescope.antennas[2].mount = Mount::fixed;
    simulation.sky = random_sky(observation.phase_centre, 7, true);
  }

  void expect_direct_sum() {
    const std::vector<Sample> expected = direct_sum(simulation);
    for (const FloatWidth precision : precisions) {
      EXPECT_LE(relative_max_error(record(simulation, run_options(precision)).vis, expected),
                by_width(precision, 1e-5, 1e-9))
          << observation.channels << " channels";
    }
  }

  /// With few channels, and with enough to step through more than one group of them.
  void expect_direct_sums() {
    for (const std::int64_t channels : {2, 19}) {
      observation.channels = channels;
      expect_direct_sum();
    }
  }

  void expect_direct_sums_with(const std::vector<Beam>& beams) {
    for (std::size_t index = 0; index < beams.size(); ++index) {
      SCOPED_TRACE(testing::Message() << "beam " << index << ", shared horizon " << simulation.shared_horizon);
      simulation.beams = {beams[index]};
      expect_direct_sums();
    }
  }

  /// Puts the sky overhead, as a drift scan needs it.
  void look_up() {
    const Geodetic site = to_geodetic(simulation.telescope.centre_itrf_m);
    const ObserverFrame frame(observation.start, {}, simulation.telescope.centre_itrf_m);
    simulation.sky = random_sky({frame.lst_rad(), site.latitude_rad}, 7, true);
    observation.drift = true;
    observation.integration_s = 2;
  }

  const CapturedWarnings warnings;
  Simulation simulation = small_observation(3);
  Observation& observation = simulation.observation;
};

TEST_F(Instrument, EveryBeamMatchesTheDirectSum) {
  for (const Conventions conventions : {Conventions::standard, Conventions::oskar}) {
    observation.conventions = conventions;
    for (const bool shared : {false, true}) {
      simulation.shared_horizon = shared;
      expect_direct_sums_with(every_beam());
    }
  }
}

TEST_F(Instrument, StationsMatchTheDirectSumAtAnyChannelWidthAndDistanceFromTheirTarget) {
  observation.times = 1;
  observation.smearing = false;
  for (const double distance_deg : {0, 40}) {
    simulation.sky.sources[0].direction.dec_rad += distance_deg * degree;
    for (const double width_hz : {1e4, 6e4, -3e5, 1.5e6, 8e6}) {
      SCOPED_TRACE(testing::Message() << distance_deg << " degrees, " << width_hz << " Hz");
      observation.channel_width_hz = width_hz;
      expect_direct_sums_with({plain_station(), scattered_dipoles(ElementKind::dipole),
                               scattered_dipoles(ElementKind::dipole, 0.5),
                               scattered_dipoles(ElementKind::short_dipole)});
    }
  }
}

TEST_F(Instrument, AnUnpolarisedSkyMatchesTheDirectSum) {
  simulation.sky = random_sky(observation.phase_centre, 7, false);
  simulation.shared_horizon = true;
  observation.channel_width_hz = -3e7;
  observation.smearing_width_hz = 1e5;
  expect_direct_sums_with({AiryBeam{13.5, 0}, isotropic_station(), plain_station()});
}

TEST_F(Instrument, ScalarPolarisationMatchesTheDirectSum) {
  observation.polarisation = Polarisation::scalar;
  observation.autocorrelations = true;
  expect_direct_sums_with(every_beam());
  EXPECT_THAT(record(simulation, {}).header.correlations, testing::ElementsAre(Correlation::xx));
}

TEST_F(Instrument, CircularFeedsAndFeedAnglesMatchTheDirectSum) {
  simulation.telescope.antennas[0].feed_angle_rad = 0.7;
  expect_direct_sums_with(dishes());
  observation.polarisation = Polarisation::circular;
  expect_direct_sums_with(dishes());
  simulation.telescope.antennas[0].feed_angle_rad = 0;
  expect_direct_sums_with({NoBeam{}});
  EXPECT_EQ(record(simulation, {}).header.correlations[1], Correlation::rl);
}

TEST_F(Instrument, AMixedArrayMatchesTheDirectSum) {
  const Sky sky = simulation.sky;
  const Observation before = observation;
  simulation = small_observation(17);
  simulation.sky = sky;
  observation = before;
  observation.channels = 2;
  simulation.beams = every_beam();
  for (int k = 0; k < 17; ++k)
    simulation.telescope.antennas[k].type = (k + 4) % static_cast<int>(simulation.beams.size());
  expect_direct_sum();
}

TEST_F(Instrument, PointingErrorsMatchTheDirectSum) {
  simulation.pointing_errors = PointingErrors{{{0.002, 0}, {-0.001, 0.003}, {0, 0}}};
  expect_direct_sums_with(dishes());
}

TEST_F(Instrument, ADriftScanMatchesTheDirectSum) {
  look_up();
  expect_direct_sums_with(every_beam());
  Source low = simulation.sky.sources[1];
  low.direction = {low.direction.ra_rad + 0.8, low.direction.dec_rad + 0.5};
  simulation.sky.sources = {low};
  observation.smearing_width_hz = 1e4;
  expect_direct_sums_with({IsotropicBeam{}, smooth_field(), plain_station()});
  observation.conventions = Conventions::oskar;
  expect_direct_sums_with({IsotropicBeam{}, plain_station()});

  const Recording run = record(simulation, {});
  EXPECT_FALSE(run.header.phase_centre);
  const Geodetic site = to_geodetic(simulation.telescope.centre_itrf_m);
  const auto enu_m = [&](int antenna) { return itrf_to_enu(site, simulation.telescope.antennas[antenna].itrf_m); };
  for (int k = 0; k < 3; ++k) EXPECT_NEAR(run.rows[0].uvw_m[k], enu_m(0)[k] - enu_m(1)[k], 1e-8);
}

TEST_F(Instrument, SourcesNearTheHorizonMatchTheDirectSum) {
  // The last antenna stands three degrees to the east, and so sees a setting source go first.
  simulation.telescope.antennas[2].itrf_m = to_itrf({24.44 * degree, -30.71 * degree, 0});
  const ObserverFrame frame(observation.start, {}, simulation.telescope.centre_itrf_m);
  simulation.sky.sources.clear();
  for (const double hour_angle : {-92.0, -89.0, 85.0, 89.0, 95.0}) {
    simulation.sky.sources.push_back(source_at({frame.lst_rad() - hour_angle * degree, 0}, 0, 0));
  }
  observation.first_frequency_hz = 2e6;
  observation.channel_width_hz = 1e3;
  observation.smearing = false;
  for (const Conventions conventions : {Conventions::standard, Conventions::oskar}) {
    observation.conventions = conventions;
    for (const bool clip : {true, false}) {
      observation.horizon_clip = clip;
      expect_direct_sums_with({IsotropicBeam{}, OskarGaussianBeam{1.5, 0}, plain_station()});
    }
  }
  observation.phase_centre.dec_rad = 80 * degree;
  simulation.beams = {IsotropicBeam{}};
  EXPECT_THAT(record(simulation, {}).vis, testing::Each(Sample()));
}

TEST_F(Instrument, GainsFiltersOrdersAndPositionErrorsMatchTheDirectSum) {
  simulation.beams = {GaussianBeam{1.8 * degree, 1e9}};
  simulation.telescope.antennas[1].position_error_m = {3, -2, 1};
  GainTable table{2, {8.1e8, 7.9e8, 8.012e8}, 2, {}};
  for (int k = 0; k < 2 * 3 * 3 * 2; ++k) table.values.push_back(std::polar(1 + 0.02 * k, 0.7 * k));
  simulation.gain_table = table;
  observation.autocorrelations = true;
  observation.higher_antenna_first = true;
  observation.smearing_time_s = 300;
  observation.smearing_width_hz = 0;
  expect_direct_sums();

  const Integration first(simulation, 0);
  const VisibilityRow row = record(simulation, {}).rows[1];
  EXPECT_EQ(std::pair(row.antenna1, row.antenna2), std::pair(1, 0));
  for (int k = 0; k < 3; ++k) EXPECT_NEAR(row.uvw_m[k], first.uvw_m(1)[k] - first.uvw_m(0)[k], 1e-8);

  // One limit falls in the middle of the band for that row.
  const double length_m = std::hypot(row.uvw_m[0], row.uvw_m[1]);
  observation.filter.shortest = length_m * 8.1e8 / light_speed_m_per_s;
  simulation.gain_table = GainTable{1, {}, 1, {2.0, {0, 1}, 0.5}};
  expect_direct_sums();
  EXPECT_EQ(record(simulation, {}).at(1, 0, 0), 0.0);
  EXPECT_NE(record(simulation, {}).at(1, 18, 0), 0.0);
  observation.filter = {0, 0.9 * length_m, true};
  expect_direct_sums();
  observation.cross_correlations = false;
  expect_direct_sums();
}

TEST_F(Instrument, EveryKindOfSpectrumMatchesTheDirectSum) {
  auto& sources = simulation.sky.sources;
  sources[2].rotation_measure_rad_per_m2 = 30;
  sources[5].spectrum = SpectrumKind::lines;
  sources[5].samples = {{8.01e8, {3, 1, 0, 0.5}, 4e6}};
  sources[0].spectrum = SpectrumKind::nearest;
  sources[0].samples = {{8e8, {1, 0, 0.2, 0}}, {8.11e8, {2, 0.3, 0, 0}}};
  sources[1].shape.north_at_source = true;
  expect_direct_sums();
}

TEST_F(Instrument, SteppingAlongChannelsHoldsOverSeveralChunksAndLongBaselines) {
  simulation.sky = random_sky(observation.phase_centre, 2600, true);
  simulation.telescope.antennas[2].itrf_m = to_itrf({22.44 * degree, -30.71 * degree, 0});
  observation.times = 1;
  observation.channels = 35;
  observation.smearing_width_hz = 1e4;
  observation.smearing_time_s = 1;
  expect_direct_sum();
}

TEST_F(Instrument, TheMapOfABeamIsTheBeamThatIsSimulated) {
  simulation.beams = {smooth_cube(4), nested_station(), squinting_taper()};
  for (int k = 0; k < 3; ++k) simulation.telescope.antennas[k].type = k;
  const Integration second(simulation, 1);
  for (int antenna = 0; antenna < 3; ++antenna) {
    const BeamMap map = map_beam(simulation, {4, 0.005, antenna, 1, 3});
    std::vector<Sample> expected;
    for (int y = 0; y < 4; ++y) {
      for (int x = 0; x < 4; ++x) {
        const Direction pixel = source_at(observation.phase_centre, (2 - x) * 0.005, (y - 2) * 0.005).direction;
        const oracle::Matrix beam = second.beam(antenna, pixel, 8.03e8);
        expected.insert(expected.end(), beam.begin(), beam.end());
      }
    }
    EXPECT_LE(relative_max_error(map.jones, expected), 1e-9) << antenna;
  }
  EXPECT_THROW(map_beam(simulation, {4, 0, 3, 0, 0}), InputError);

  look_up();
  simulation.beams = {AiryBeam{13.5, 0}};
  const BeamMap map = map_beam(simulation, {.size = 2});
  EXPECT_NEAR(root_mean_square({map.jones[12], map.jones[13], map.jones[14], map.jones[15]}), 1, 1e-9);
}

/// A flat 1 Jy point at the centre, seen by many antennas.
class Draws : public testing::Test {
 protected:
  Draws() {
    simulation.sky.sources = {source_at(simulation.observation.phase_centre, 0, 0)};
    simulation.observation.channels = 1;
    simulation.observation.times = 4;
  }

  /// XX of each antenna with the first, at one time.
  std::vector<Sample> with_first(const Recording& run, std::int64_t time) const {
    std::vector<Sample> values(antennas - 1);
    for (int row = 0; row < antennas - 1; ++row) values[row] = run.at(time * run.header.rows / 4 + row, 0, 0);
    return values;
  }

  template <class Statistic>
  static double spread(const std::vector<Sample>& values, const Statistic& statistic) {
    double sum = 0;
    double squares = 0;
    for (const Sample value : values) {
      sum += statistic(value) / static_cast<double>(values.size());
      squares += std::pow(statistic(value), 2) / static_cast<double>(values.size());
    }
    return std::sqrt(squares - sum * sum);
  }

  static constexpr int antennas = 200;
  Simulation simulation = small_observation(antennas);
};

TEST_F(Draws, GainsHaveTheirSpreadAndLastTheirInterval) {
  simulation.random_gains = RandomGains{0.05, 0.2, 120, 3};
  const Recording run = record(simulation, {});
  EXPECT_NEAR(spread(with_first(run, 0), [](Sample z) { return std::log(std::abs(z)); }), 0.05, 0.01);
  EXPECT_NEAR(spread(with_first(run, 0), [](Sample z) { return std::arg(z); }), 0.2, 0.04);
  EXPECT_EQ(with_first(run, 0), with_first(run, 1));
  EXPECT_NE(with_first(run, 1), with_first(run, 2));
  EXPECT_NE(run.at(0, 0, 0), run.at(0, 0, 3));
  simulation.random_gains = RandomGains{0.05, 0.2, 120, 4};
  EXPECT_NE(with_first(record(simulation, {}), 0), with_first(run, 0));
}

TEST_F(Draws, PointingErrorsHaveTheirSpread) {
  // The voltage is 2^(-2 r^2 / FWHM^2), and r^2 has a standard deviation of twice each axis's variance.
  simulation.beams = {GaussianBeam{0.02, 8e8}};
  const auto squared_radius = [](Sample z) { return -std::log2(std::abs(z)) * 0.02 * 0.02 / 2; };
  for (const bool jitter : {false, true}) {
    simulation.pointing_errors = PointingErrors{{}, jitter ? 0 : 0.002, jitter ? 0.002 : 0, 5};
    const Recording run = record(simulation, {});
    EXPECT_NEAR(spread(with_first(run, 0), squared_radius), 8e-6, 2.5e-6);
    EXPECT_EQ(relative_max_error(with_first(run, 0), with_first(run, 1)) > 1e-3, jitter);
  }
}

TEST_F(Draws, NoiseFollowsEachAntennaAndFrequency) {
  const CapturedWarnings warnings;
  simulation = small_observation(3);
  simulation.noise = Noise{1, 9};
  const Recording unit = record(simulation, run_options(FloatWidth::double_precision));
  simulation.noise = Noise{0, 9, {8.02e8, 8.1e8}, {100, 180, 400, 400, 900, 100}};
  const Recording run = record(simulation, run_options(FloatWidth::double_precision));
  const double sefd_jy[3][4] = {{100, 120, 160, 180}, {400, 400, 400, 400}, {900, 700, 300, 100}};
  for (int row = 0; row < 9; ++row) {
    for (int channel = 0; channel < 4; ++channel) {
      const double mean_jy =
          std::sqrt(sefd_jy[run.rows[row].antenna1][channel] * sefd_jy[run.rows[row].antenna2][channel]);
      EXPECT_NEAR(std::abs(run.at(row, channel, 1) / unit.at(row, channel, 1) - mean_jy), 0, 1e-9);
    }
  }
}

TEST_F(Instrument, OskarsScreenDelaysAndTurnsEveryRay) {
  observation.conventions = Conventions::oskar;
  observation.autocorrelations = true;
  observation.channels = 2;
  simulation.ionosphere = Ionosphere{rippled_screen(100, 300, observation.times)};
  for (const Beam& beam : {Beam(IsotropicBeam{}), Beam(plain_station())}) {
    simulation.beams = {beam};
    for (const Polarisation polarisation : {Polarisation::linear, Polarisation::scalar}) {
      observation.polarisation = polarisation;
      expect_direct_sum();
    }
  }
}

TEST_F(Instrument, AShapeletWithoutWidthIsAPointThroughTurbulenceAndSteeredStations) {
  observation.drift = true;
  simulation.beams = {plain_station()};
  simulation.ionosphere = Ionosphere{Turbulence{1e3}};
  simulation.steering.resize(simulation.telescope.antennas.size());
  simulation.steering[1] = {{{}, false, 1, 1.2}};
  const std::vector<Sample> expected = record(simulation, run_options(FloatWidth::double_precision)).vis;
  for (Source& source : simulation.sky.sources) {
    if (source.shape.major_rad == 0) source.shapelet = {{0, 0, 0.25}, {0, 0, 0.75}, {3, 0, 1}};
  }
  for (const FloatWidth precision : precisions) {
    EXPECT_LE(relative_max_error(record(simulation, run_options(precision)).vis, expected),
              by_width(precision, 1e-5, 1e-9));
  }
}

}  // namespace
}  // namespace fringekit::test
