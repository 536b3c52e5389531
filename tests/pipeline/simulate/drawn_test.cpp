// Drawn skies, in `simulate` and in `predict`, against the measurement equation term by term.

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "fringekit/pipeline/predict.hpp"
#include "pipeline/simulate/fixtures.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

RunOptions drawing(FloatWidth precision, std::int64_t max_memory_bytes = 0) {
  RunOptions options = run_options(precision, max_memory_bytes);
  options.sky_method = SkyMethod::drawn;
  return options;
}

/// `small_observation`, shrunk to this radius and with heights of this part of it.
Simulation compact_observation(double radius_m, double relief = 0.01) {
  Simulation simulation = small_observation(6);
  const Geodetic site = to_geodetic(simulation.telescope.centre_itrf_m);
  std::mt19937 engine(3);
  std::uniform_real_distribution<double> offset_m(-radius_m, radius_m);
  for (Antenna& antenna : simulation.telescope.antennas) {
    antenna.itrf_m = enu_to_itrf(site, {offset_m(engine), offset_m(engine), relief * offset_m(engine)});
  }
  simulation.observation.times = 2;
  simulation.observation.integration_s = 900;
  return simulation;
}

/// The points of `random_sky`, on baselines that keep their images small.
Simulation field(int sources, bool polarised) {
  Simulation simulation = compact_observation(70);
  simulation.sky = random_sky(simulation.observation.phase_centre, sources, polarised);
  for (Source& source : simulation.sky.sources) source.shape = {};
  return simulation;
}

/// Power laws over the whole sphere, at 150 MHz.
Simulation whole_sky(int sources, bool polarised, double relief = 0) {
  Simulation simulation = compact_observation(8, relief);
  simulation.observation.first_frequency_hz = 1.5e8;
  simulation.observation.channel_width_hz = 1e5;
  std::mt19937 engine(4);
  const auto draw = [&] { return std::uniform_real_distribution<double>(-1, 1)(engine); };
  for (int index = 0; index < sources; ++index) {
    Source& source = simulation.sky.sources.emplace_back();
    source.direction = {pi * (1 + draw()), std::asin(draw())};
    source.stokes_jy[0] = 1 + 0.5 * draw();
    for (int k = 1; k < 4 && polarised; ++k) source.stokes_jy[k] = 0.3 * draw();
    source.reference_frequency_hz = 1e8;
    source.spectral_terms = {draw() - 1};
  }
  return simulation;
}

/// Checks both jobs in both precisions, and returns the shares of the simulation in single precision.
SkyShares expect_drawn(const Simulation& simulation, std::int64_t left_direct = 0) {
  const std::vector<Sample> exact = direct_sum(simulation);
  SkyShares shares;
  for (const FloatWidth precision : precisions) {
    SCOPED_TRACE(precision == FloatWidth::single_precision ? "single" : "double");
    const double tolerance = by_width(precision, 1e-5, 1e-10);
    MemoryVisibilities<double> data;
    const SimulationSummary summary = simulate(simulation, data, drawing(precision));
    EXPECT_EQ(summary.sky.direct, left_direct);
    EXPECT_LE(relative_max_error(data.vis(), exact), tolerance);
    RunOptions direct = run_options(precision);
    direct.sky_method = SkyMethod::direct;
    EXPECT_EQ(summary.sources_above_horizon, check_simulation(simulation, direct).sources_above_horizon);
    if (precision == FloatWidth::single_precision) shares = summary.sky;

    EXPECT_EQ(predict(simulation.sky, data, instrument_of(simulation), drawing(precision)).sky.direct, left_direct);
    EXPECT_LE(relative_max_error(data.vis(), exact), tolerance);
  }
  return shares;
}

TEST(DrawnSky, HoldsOneSourceInEachCornerOfAWideField) {
  Simulation simulation = compact_observation(15, 1);
  simulation.observation.horizon_clip = false;
  simulation.observation.channels = 1;
  for (const double l : {-0.25, 0.25}) {
    for (const double m : {-0.25, 0.25}) {
      // The faint sources set the images' extent, and leave the error to the one in the corner.
      simulation.sky.sources.assign(3, source_at(simulation.observation.phase_centre, 0, 0));
      for (Source& source : simulation.sky.sources) source.stokes_jy[0] = 1e-9;
      simulation.sky.sources.push_back(source_at(simulation.observation.phase_centre, l, m));
      expect_drawn(simulation);
    }
  }
}

TEST(DrawnSky, ServesABandOfSmoothSpectraWithAFewImages) {
  Simulation simulation = field(40, false);
  simulation.observation.channels = 48;
  const SkyShares shares = expect_drawn(simulation);
  EXPECT_LE(shares.images, 16);
}

TEST(DrawnSky, HasAllFourStokesParametersThroughBeamsFeedsAndGains) {
  Simulation simulation = field(30, true);
  simulation.observation.autocorrelations = simulation.observation.higher_antenna_first = true;
  expect_drawn(simulation);
  simulation.observation.channels = 24;
  simulation.beams = {GaussianBeam{1.5 * degree, 1e9}};
  simulation.observation.polarisation = Polarisation::circular;
  simulation.telescope.antennas[2].position_error_m = {0.3, -0.2, 0.1};
  simulation.gain_table = GainTable{1, {}, 2, std::vector<Sample>(12, {0.9, 0.2})};
  simulation.gain_table->values[3] = {0.1, 1.2};
  expect_drawn(simulation);
}

TEST(DrawnSky, TakesSampledSpectraAndRotationMeasures) {
  Simulation simulation = field(12, true);
  simulation.observation.channels = 20;
  for (Source& source : simulation.sky.sources) {
    source.reference_frequency_hz = 8e8;
    source.rotation_measure_rad_per_m2 = 10 * source.stokes_jy[1];
  }
  expect_drawn(simulation);
  // A spectrum with steps takes an image for each channel.
  Source& stepped = simulation.sky.sources[5];
  stepped.spectrum = SpectrumKind::nearest;
  stepped.spectral_terms.clear();
  stepped.samples = {{8.1e8, {1, 0.1, 0, 0}}, {8.3e8, {3, 0, 0.5, 0}}};
  // There are several for each if the costs favour interpolating in depth.
  const std::int64_t images = expect_drawn(simulation).images;
  EXPECT_GT(images, 0);
  EXPECT_EQ(images % (std::int64_t{4} * 20), 0);
}

TEST(DrawnSky, DrawsCompactGaussiansWithSmearingAndLeavesWideOnesDirect) {
  Simulation simulation = compact_observation(60);
  simulation.sky = random_sky(simulation.observation.phase_centre, 20, false);
  simulation.observation.channels = 1;
  simulation.observation.smearing = true;
  simulation.sky.sources[1].shape = {degree, degree / 2, 1};
  expect_drawn(simulation, 1);
}

TEST(DrawnSky, FollowsADriftScanOverTheWholeHemisphere) {
  Simulation simulation = whole_sky(200, false);
  simulation.observation.drift = true;
  simulation.observation.channels = 16;
  simulation.beams = {AiryBeam{6, 0}};
  EXPECT_LT(expect_drawn(simulation).images, 16);
}

TEST(DrawnSky, FollowsASmearedDriftScanOnUnevenGround) {
  Simulation simulation = whole_sky(60, true, 0.03);
  simulation.observation.drift = simulation.observation.smearing = true;
  simulation.observation.channels = 1;
  simulation.observation.smearing_time_s = 10;
  simulation.beams = {GaussianBeam{60 * degree, 1.5e8}};
  expect_drawn(simulation);
}

TEST(DrawnSky, ProjectsGaussiansOnTheGroundInADriftScan) {
  Simulation simulation = whole_sky(30, false);
  simulation.observation.drift = true;
  simulation.observation.channels = 1;
  for (Source& source : simulation.sky.sources) source.shape = {0.3 * degree, 0.1 * degree, source.direction.ra_rad};
  expect_drawn(simulation);
}

TEST(DrawnSky, LetsSourcesSetAroundATrackedField) {
  Simulation simulation = whole_sky(150, false, 0.01);
  simulation.observation.channels = 2;
  expect_drawn(simulation);
  simulation.observation.horizon_clip = false;
  simulation.observation.channels = 1;
  expect_drawn(simulation);
}

TEST(DrawnSky, TakesAFewKindsOfBeam) {
  Simulation simulation = field(15, true);
  simulation.observation.channels = 2;
  simulation.beams = {GaussianBeam{1.5 * degree, 1e9}, AiryBeam{13.5, 1}, GaussianBeam{3 * degree, 1e9}};
  for (int index = 0; Antenna & antenna : simulation.telescope.antennas) antenna.type = index++ % 3;
  expect_drawn(simulation);

  FieldBeam other = smooth_field();
  for (std::size_t k = 0; k < other.values.size(); ++k) other.values[k] *= k % 3 == 0 ? Sample(0.6, 0.7) : Sample(1);
  simulation.beams = {smooth_field(), other};
  for (int index = 0; Antenna & antenna : simulation.telescope.antennas) antenna.type = index++ % 2;
  expect_drawn(simulation);
}

TEST(DrawnSky, TakesStationsThatShareTheirBeamUnderOskarsConventions) {
  Simulation simulation = field(15, true);
  simulation.observation.conventions = Conventions::oskar;
  simulation.shared_horizon = true;
  ApertureArray station{random_layout(8, 3, 1), {}};
  station.element.kind = ElementKind::dipole;
  simulation.beams = {station};
  expect_drawn(simulation);
  simulation.observation.polarisation = Polarisation::scalar;
  expect_drawn(simulation);
}

TEST(DrawnSky, LeavesToTheDirectSumABeamThatDiffersByAntenna) {
  Simulation simulation = field(10, true);
  simulation.beams = {smooth_cube(4)};
  EXPECT_EQ(check_simulation(simulation, drawing(FloatWidth::single_precision)).sky.drawn, 0);
}

TEST(DrawnSky, SplitsALargeSkyByItselfAndTheSplitChangesNothing) {
  Simulation simulation = small_observation(40);
  for (Antenna& antenna : simulation.telescope.antennas) {
    for (int k = 0; k < 3; ++k) antenna.itrf_m[k] += 0.95 * (simulation.telescope.centre_itrf_m[k] - antenna.itrf_m[k]);
  }
  simulation.observation.channels = 16;
  simulation.observation.times = 10;
  const Direction centre = simulation.observation.phase_centre;
  for (Source& source : random_sky(centre, 30'000, false).sources) {
    source.shape = {};
    source.spectral_terms.resize(std::min<std::size_t>(source.spectral_terms.size(), 1));
    source.spectrum = SpectrumKind::logarithmic;
    simulation.sky.arrays.push_back(source);
  }
  simulation.sky.sources = {source_at(centre, 0.01, 0), source_at(centre, 0.5, 0.1)};
  simulation.sky.sources[0].stokes_jy[0] = 1000;

  RunOptions options = run_options(FloatWidth::double_precision);
  options.sky_method = SkyMethod::direct;
  simulation.observation.times = 1;
  const std::vector<Sample> first_time = record(simulation, options).vis;
  // A GPU's direct sum is quick, and so it needs a longer observation to draw.
  for (simulation.observation.times = 10; check_simulation(simulation).sky.drawn == 0;) {
    ASSERT_LT(simulation.observation.times *= 2, 2000);
  }
  MemoryVisibilities<double> data;
  const SkyShares shares = simulate(simulation, data).sky;
  EXPECT_EQ(shares.direct, 2);
  EXPECT_EQ(shares.drawn, 30'000);
  EXPECT_LE(relative_max_error({data.vis().begin(), data.vis().begin() + std::ssize(first_time)}, first_time), 1e-5);
}

TEST(DrawnSky, AMemoryLimitChangesNoBitAndAtMostDoublesTheTime) {
  Simulation tracked = field(30, true), drift = whole_sky(100, false);
  tracked.observation.times = 400;
  tracked.observation.integration_s = 10;
  drift.observation.times = 20;
  drift.observation.drift = true;
  drift.beams = {AiryBeam{6, 0}};
  for (Simulation simulation : {tracked, drift}) {
    simulation.observation.channels = 12;
    const RunOptions unlimited = drawing(FloatWidth::single_precision);
    const Recording whole = record(simulation, unlimited);
    const SimulationSummary plan = check_simulation(simulation, unlimited);
    std::set<std::size_t> block_counts{whole.blocks.size()};
    // Each run has a byte less than the last one took, or a sixth less, until that is refused.
    RunOptions options = unlimited;
    for (int run = 0;; ++run) {
      const std::int64_t bytes = check_simulation(simulation, options).memory_bytes;
      options.max_memory_bytes = run == 0 ? bytes - 1 : bytes * 5 / 6;
      try {
        const Recording pieces = record(simulation, options);
        EXPECT_TRUE(pieces.vis == whole.vis) << pieces.blocks.size() << " blocks";
        EXPECT_LE(check_simulation(simulation, options).estimated_s, 2 * plan.estimated_s);
        block_counts.insert(pieces.blocks.size());
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr("--method direct"));
        break;
      }
    }
    EXPECT_GE(block_counts.size(), 2U);
  }
}

TEST(DrawnSky, OneOddSpectralIndexHarmsNeitherTheOthersNorTheCost) {
  Simulation simulation = whole_sky(300, false);
  simulation.observation.drift = true;
  simulation.observation.times = 1;
  simulation.observation.first_frequency_hz = 5e7;
  simulation.observation.channel_width_hz = 5e6;
  simulation.observation.channels = 61;
  for (Source& source : simulation.sky.sources) source.spectral_terms = {-0.7};
  simulation.sky.sources[7].spectral_terms = {-15};
  simulation.sky.sources[7].stokes_jy[0] = 1e-9;
  expect_drawn(simulation);

  for (int copy = 0; copy < 300'000; ++copy) simulation.sky.arrays.push_back(simulation.sky.sources[8 + copy % 200]);
  simulation.telescope.antennas.resize(200, simulation.telescope.antennas.back());
  const SkyShares shares = check_simulation(simulation).sky;
  EXPECT_EQ(shares.direct, 1);
  EXPECT_EQ(shares.images, 1);
}

TEST(DrawnSky, ADriftScanThatMixesDishesWithBareFeedsIsSummedAsMatrices) {
  Simulation simulation = whole_sky(30, false);
  simulation.observation.drift = true;
  simulation.beams = {NoBeam{}, IsotropicBeam{}};
  simulation.telescope.antennas[1].type = 1;
  expect_drawn(simulation, 30);
}

/// Nearly equal points on a spiral that covers the sphere evenly, under dishes of 6 m that are further apart than that.
Simulation uniform_sky() {
  Simulation simulation = compact_observation(8, 0);
  const Geodetic site = to_geodetic(simulation.telescope.centre_itrf_m);
  simulation.telescope.antennas.resize(4);
  for (double k = 0; Antenna & antenna : simulation.telescope.antennas) {
    antenna.itrf_m = enu_to_itrf(site, {8 * std::sin(1.5 * k), 8 * std::cos(1.5 * k), 0});
    ++k;
  }
  Observation& observation = simulation.observation;
  observation.drift = true;
  observation.first_frequency_hz = 1.5e8;
  observation.channel_width_hz = 1e6;
  observation.channels = 2;
  simulation.beams = {GaussianBeam{20 * degree, 1.5e8}};
  constexpr int sources = 20'000;
  for (int k = 0; k < sources; ++k) {
    Source& source = simulation.sky.sources.emplace_back();
    source.direction = {std::fmod(k * pi * (3 - std::sqrt(5.0)), 2 * pi), std::asin((2.0 * k + 1) / sources - 1)};
    source.stokes_jy[0] = 1 + 1e-4 * std::sin(1.0 * k * k);
  }
  return simulation;
}

TEST(SmoothSky, KeepsTheToleranceInSinglePrecisionThoughItsFringesCancel) {
  Simulation simulation = uniform_sky();
  for (const bool drift : {true, false}) {
    simulation.observation.drift = drift;
    const std::vector<Sample> exact = direct_sum(simulation);
    // About 200 Jy are in the beam.
    ASSERT_LT(std::abs(std::ranges::max(exact, {}, [](const Sample& value) { return std::abs(value); })), 0.5);
    for (const SkyMethod method : {SkyMethod::automatic, SkyMethod::direct, SkyMethod::drawn}) {
      SCOPED_TRACE(static_cast<int>(method));
      RunOptions options;
      options.sky_method = method;
      MemoryVisibilities<float> data;
      const auto error = [&] { return relative_max_error({data.vis().begin(), data.vis().end()}, exact); };
      EXPECT_TRUE(simulate(simulation, data, options).sky.refined);
      EXPECT_LE(error(), 1e-5);
      MemoryVisibilities<double> column;
      simulate(simulation, column, run_options(FloatWidth::double_precision));
      EXPECT_TRUE(predict(simulation.sky, column, instrument_of(simulation), options).sky.refined);
      EXPECT_LE(relative_max_error(column.vis(), exact), 1e-5);
    }
  }
}

TEST(SmoothSky, IsNotTakenForCoherentByAShortBaselineThatHasNoSamples) {
  Simulation simulation = uniform_sky();
  std::vector<Antenna>& antennas = simulation.telescope.antennas;
  antennas.push_back(antennas.front());
  antennas.back().name = "close";
  antennas.back().itrf_m[0] += 1;
  EXPECT_FALSE(check_simulation(simulation).sky.refined);
  simulation.observation.filter = {.shortest = 3, .in_metres = true};
  const std::vector<Sample> exact = direct_sum(simulation);
  MemoryVisibilities<float> data;
  simulate(simulation, data);
  EXPECT_LE(relative_max_error({data.vis().begin(), data.vis().end()}, exact), 1e-5);

  // The short baseline's rows become copies of the first.
  VisibilityArrays& arrays = data.arrays();
  for (std::int64_t row = 0; row < arrays.header.rows; ++row) {
    if (arrays.antenna1[row] != 0 || arrays.antenna2[row] != 4) continue;
    arrays.antenna2[row] = 1;
    std::copy_n(arrays.uvw_m, 3, arrays.uvw_m + 3 * row);
  }
  simulation.observation.filter = {};
  EXPECT_TRUE(predict(simulation.sky, data, instrument_of(simulation)).sky.refined);
}

TEST(SmoothSky, IsSummedDirectlyIfNoDrawingIsFineEnough) {
  const Simulation simulation = uniform_sky();
  RunOptions options = run_options(FloatWidth::double_precision);
  options.sky_method = SkyMethod::automatic;
  EXPECT_LE(relative_max_error(record(simulation, options).vis, direct_sum(simulation)), 1e-9);
  options.sky_method = SkyMethod::drawn;
  EXPECT_THAT([&] { check_simulation(simulation, options); }, ThrowsMessage<InputError>(HasSubstr("--tolerance")));
  options.sky_tolerance = 1e-6;
  EXPECT_LE(relative_max_error(record(simulation, options).vis, direct_sum(simulation)), 1e-6);
}

TEST(SmoothSky, IsStoredInThePrecisionThatWasAskedForAndHasTheSameBitsInAnyBlocks) {
  const Simulation simulation = uniform_sky();
  RunOptions options;
  options.sky_method = SkyMethod::direct;
  const Recording whole = record(simulation, options);
  EXPECT_EQ(whole.header.precision, FloatWidth::single_precision);
  options.max_memory_bytes = check_simulation(simulation, options).memory_bytes - 1;
  const Recording pieces = record(simulation, options);
  EXPECT_GT(pieces.blocks.size(), whole.blocks.size());
  EXPECT_TRUE(pieces.vis == whole.vis);
}

TEST(SmoothSky, NeedsNothingMoreBesideAutocorrelationsOrABrightSource) {
  Simulation simulation = uniform_sky();
  simulation.observation.autocorrelations = true;
  EXPECT_FALSE(check_simulation(simulation).sky.refined);
  simulation.observation.autocorrelations = simulation.observation.drift = false;
  simulation.sky.sources.push_back(source_at(simulation.observation.phase_centre, 0.01, 0));
  simulation.sky.sources.back().stokes_jy[0] = 30;
  EXPECT_FALSE(check_simulation(simulation).sky.refined);
}

TEST(DrawnSky, KeepsTheToleranceThatItIsGiven) {
  const Simulation simulation = field(30, false);
  RunOptions options = drawing(FloatWidth::single_precision);
  const std::int64_t usual_pixels = check_simulation(simulation, options).sky.pixels;
  for (const double tolerance : {1e-2, 1e-3, 1e-6}) {
    options.sky_tolerance = tolerance;
    EXPECT_LE(relative_max_error(record(simulation, options).vis, direct_sum(simulation)), tolerance);
    EXPECT_EQ(check_simulation(simulation, options).sky.pixels<usual_pixels, tolerance> 1e-5);
  }
  for (const double tolerance : {0.0, 1e-7, 0.5, std::numeric_limits<double>::quiet_NaN()}) {
    options.sky_tolerance = tolerance;
    EXPECT_THAT([&] { check_simulation(simulation, options); },
                ThrowsMessage<InputError>(HasSubstr("the tolerance is")));
  }
}

}  // namespace
}  // namespace fringekit::test
