#include <gtest/gtest.h>

#include "pipeline/simulate/fixtures.hpp"
#include "support/warnings.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

void expect_direct_sum(const Simulation& simulation) {
  const std::vector<Sample> expected = direct_sum(simulation);
  for (const FloatWidth precision : precisions) {
    EXPECT_LE(relative_max_error(record(simulation, run_options(precision)).vis, expected),
              by_width(precision, 1e-5, 1e-10));
  }
}

ObserverFrame first_frame(const Simulation& simulation) {
  const Observation& observation = simulation.observation;
  return {add_seconds(observation.start, observation.integration_s / 2), observation.earth,
          simulation.telescope.centre_itrf_m};
}

/// One time, one channel at a wavelength of 1 m, and one row with this uvw, in 2000 so that north of date is ICRS
/// north.
Simulation one_baseline(const Vector3& uvw) {
  Simulation simulation = small_observation(2);
  Observation& observation = simulation.observation;
  observation.start = to_julian_date({2000, 3, 1, 4, 0, 0});
  observation.times = 1;
  observation.channels = 1;
  observation.first_frequency_hz = light_speed_m_per_s;
  const Axes axes = first_frame(simulation).uvw_axes(observation.phase_centre);
  auto& antennas = simulation.telescope.antennas;
  for (int k = 0; k < 3; ++k) {
    antennas[0].itrf_m[k] = antennas[1].itrf_m[k] + uvw[0] * axes.x[k] + uvw[1] * axes.y[k] + uvw[2] * axes.z[k];
  }
  simulation.sky.sources = {source_at(observation.phase_centre, 0, 0)};
  return simulation;
}

Simulation one_point(const Vector3& uvw, double l) {
  Simulation simulation = one_baseline(uvw);
  simulation.sky.sources = {source_at(simulation.observation.phase_centre, l, 0)};
  return simulation;
}

void expect_sample(const Simulation& simulation, int correlation, Sample expected, double tolerance = 1e-5) {
  for (const FloatWidth precision : precisions) {
    const Sample got = record(simulation, run_options(precision)).at(0, 0, correlation);
    EXPECT_LE(std::abs(got - expected), tolerance) << got << " is not " << expected;
  }
}

TEST(Simulate, MatchesTheDirectSumWithEveryBeam) {
  const std::vector<Beam> beams{NoBeam{}, GaussianBeam{1.8 * degree, 1e9}, smooth_cube(1), smooth_cube(2),
                                smooth_cube(4)};
  for (std::size_t beam = 0; beam < beams.size(); ++beam) {
    for (const bool polarised : {false, true}) {
      for (const bool smearing : {false, true}) {
        SCOPED_TRACE(testing::Message() << "beam " << beam << ", polarised " << polarised << ", smearing " << smearing);
        Simulation simulation = small_observation(polarised == smearing ? 13 : 4);
        simulation.sky = random_sky(simulation.observation.phase_centre, 20, polarised);
        simulation.beams = {beams[beam]};
        simulation.observation.smearing = smearing;
        simulation.observation.autocorrelations = beam % 2 == 0;
        simulation.observation.earth = {0.3, 1e-6, -2e-6};
        simulation.telescope.antennas[1].mount = Mount::equatorial;
        expect_direct_sum(simulation);
      }
    }
  }
}

TEST(Simulate, MatchesTheDirectSumOverSeveralChunksOfSources) {
  Simulation simulation = small_observation(3);
  simulation.sky = random_sky(simulation.observation.phase_centre, 26'000, true);
  simulation.observation.times = 1;
  simulation.observation.channels = 2;
  simulation.observation.smearing = true;
  expect_direct_sum(simulation);
}

TEST(Simulate, MatchesTheDirectSumWithMoreThan255Antennas) {
  Simulation simulation = small_observation(261);
  simulation.sky = random_sky(simulation.observation.phase_centre, 3, false);
  simulation.observation.times = 1;
  simulation.observation.channels = 1;
  expect_direct_sum(simulation);
}

TEST(Simulate, MatchesTheDirectSumWithOneAntennaAndDescendingChannels) {
  Simulation simulation = small_observation(1);
  simulation.sky = random_sky(simulation.observation.phase_centre, 9, true);
  simulation.observation.autocorrelations = true;
  simulation.observation.channel_width_hz = -4e6;
  simulation.observation.smearing = true;
  expect_direct_sum(simulation);
}

TEST(Simulate, MatchesTheDirectSumAsTheWholeSkyRisesAndSets) {
  const CapturedWarnings warnings;
  Simulation simulation = small_observation(3);
  simulation.sky = random_sky(simulation.observation.phase_centre, 60, false);
  for (int index = 0; index < 60; ++index) {
    simulation.sky.sources[index].direction = {2.4 * index, std::asin((index - 29.5) / 30)};
  }
  simulation.observation.first_frequency_hz = 5e7;
  simulation.observation.integration_s = 7200;
  simulation.observation.times = 12;
  expect_direct_sum(simulation);
}

TEST(Simulate, SmearingIsTheMeanOverAChannelAndAnIntegration) {
  constexpr int parts = 41;
  Simulation coarse = small_observation(5);
  coarse.sky.sources = {source_at(coarse.observation.phase_centre, 0.015, -0.01)};
  coarse.observation.times = 1;
  coarse.observation.channels = 1;
  coarse.observation.smearing = true;
  Simulation fine = coarse;
  fine.observation.smearing = false;
  fine.observation.times = fine.observation.channels = parts;
  fine.observation.integration_s /= parts;
  fine.observation.channel_width_hz /= parts;
  fine.observation.first_frequency_hz -= fine.observation.channel_width_hz * (parts - 1) / 2;

  const Recording smeared = record(coarse, {});
  const Recording resolved = record(fine, {});
  double faintest = 1;
  for (int row = 0; row < 10; ++row) {
    Sample mean;
    for (int part = 0; part < parts * parts; ++part) mean += resolved.at(part / parts * 10 + row, part % parts, 0);
    // What is left is the curvature of the phase, which the product of two sincs leaves out.
    EXPECT_LE(std::abs(smeared.at(row, 0, 0) - mean / double{parts * parts}), 2e-3);
    faintest = std::min(faintest, std::abs(smeared.at(row, 0, 0)));
  }
  EXPECT_LT(faintest, 0.7);
}

TEST(Simulate, RowsCarryTheirAntennasTimesAndUvw) {
  Simulation simulation = small_observation(3);
  simulation.sky.sources = {source_at(simulation.observation.phase_centre, 0, 0)};
  simulation.observation.channel_width_hz = -4e6;
  simulation.history = "a note";
  const Recording run = record(simulation, {});
  EXPECT_EQ(run.header.frequency_hz, (std::vector{800e6, 796e6, 792e6, 788e6}));
  EXPECT_EQ(run.header.channel_width_hz, std::vector(4, 4e6));
  EXPECT_EQ(run.header.history, "a note");
  ASSERT_EQ(run.rows.size(), 9U);

  const VisibilityRow& row = run.rows[7];
  EXPECT_EQ(row.antenna1, 0);
  EXPECT_EQ(row.antenna2, 2);
  EXPECT_EQ(to_iso_8601(row.time), "2024-03-01T04:02:30.000");
  EXPECT_EQ(row.integration_s, 60);
  const ObserverFrame frame(row.time, {}, simulation.telescope.centre_itrf_m);
  EXPECT_EQ(row.centre.lst_rad, frame.lst_rad());
  const Axes axes = frame.uvw_axes(simulation.observation.phase_centre);
  const auto& antennas = simulation.telescope.antennas;
  for (int k = 0; k < 3; ++k) {
    EXPECT_NEAR(row.uvw_m[k], project(axes, antennas[0].itrf_m)[k] - project(axes, antennas[2].itrf_m)[k], 1e-8);
  }
}

TEST(KnownValues, Phases) {
  expect_sample(one_point({25, 0, 0}, 0.01), 0, {0, 1});
  expect_sample(one_point({0, 0, 50}, 0.1), 0, std::polar(1.0, -1.5747), 1e-4);
  expect_sample(one_point({1e5, 0, 0}, 0.3000025), 0, {0, 1});
}

TEST(KnownValues, Gaussians) {
  const auto gaussian = [](const Vector3& uvw, double minor_arcsec) {
    Simulation simulation = one_baseline(uvw);
    simulation.sky.sources[0].shape = {60 * arcsecond, minor_arcsec * arcsecond, 0};
    return simulation;
  };
  expect_sample(gaussian({1200, 1600, 0}, 60), 0, 0.29974);
  expect_sample(gaussian({0, 2000, 0}, 10), 0, 0.29974);
  expect_sample(gaussian({2000, 0, 0}, 10), 0, 0.96709);
}

TEST(KnownValues, Spectra) {
  const auto spectrum = [](double flux, SpectrumKind kind, const std::vector<double>& terms, double ratio) {
    Simulation simulation = one_baseline({10, 0, 0});
    Source& source = simulation.sky.sources[0];
    source.stokes_jy[0] = flux;
    source.spectrum = kind;
    source.spectral_terms = terms;
    source.reference_frequency_hz = light_speed_m_per_s / ratio;
    return simulation;
  };
  expect_sample(spectrum(2, SpectrumKind::ordinary, {-1, 0.4}, 1.5), 0, 1.6);
  expect_sample(spectrum(-0.5, SpectrumKind::logarithmic, {-0.7}, 2), 0, -0.30779);
  expect_sample(spectrum(1, SpectrumKind::logarithmic, {-0.7, -0.3}, 2), 3, 0.57822);
  expect_sample(spectrum(0, SpectrumKind::logarithmic, {-0.7}, 2), 0, 0, 0);
}

TEST(KnownValues, PolarisationWithoutABeamIsNotRotated) {
  Simulation simulation = one_baseline({10, 0, 0});
  simulation.sky.sources[0].stokes_jy = {1, 0.2, 0.1, 0.05};
  expect_sample(simulation, 0, 1.2);
  expect_sample(simulation, 1, {0.1, 0.05});
  expect_sample(simulation, 2, {0.1, -0.05});
  expect_sample(simulation, 3, 0.8);
}

TEST(KnownValues, AGaussianBeamHalvesThePowerAtHalfItsWidth) {
  Simulation simulation = one_point({0, 0, 0}, std::sin(1 * degree));
  simulation.beams = {GaussianBeam{4 * degree, light_speed_m_per_s / 2}};
  expect_sample(simulation, 0, 0.5);
}

TEST(KnownValues, ACubesAxisMayBeReversed) {
  Simulation simulation = one_point({0, 0, 0}, 0.01);
  for (Antenna& antenna : simulation.telescope.antennas) antenna.mount = Mount::equatorial;
  TabulatedBeam cube{2, 2, 1, {-0.05, 0.05}, {-0.05, 0.05}, {1e8, 1e9}, {0.5, 0.5, 0.5, 0.5, 1.5, 1.5, 1.5, 1.5}};
  simulation.beams = {cube};
  expect_sample(simulation, 0, 1.21);
  cube.l_extent = {0.05, -0.05};
  simulation.beams = {cube};
  expect_sample(simulation, 0, 0.81);
}

TEST(KnownValues, AFixedFeedPointsNorthAlongTheMeridian) {
  Simulation simulation = one_baseline({0, 0, 0});
  const Geodetic site = to_geodetic(simulation.telescope.centre_itrf_m);
  for (Antenna& antenna : simulation.telescope.antennas) antenna = {"fixed", to_itrf(site), 0, Mount::fixed};
  simulation.beams = {GaussianBeam{1, 1e9}};
  const auto look = [&](double hour_angle_rad, double dec_rad) {
    simulation.observation.phase_centre = {first_frame(simulation).lst_rad() - hour_angle_rad, dec_rad};
    simulation.sky.sources = {source_at(simulation.observation.phase_centre, 0, 0)};
    simulation.sky.sources[0].stokes_jy[1] = 0.2;
  };
  look(0, 10 * degree);
  expect_sample(simulation, 0, 1.2);
  expect_sample(simulation, 1, 0, 1e-4);

  // Carried along the great circle from the zenith, the feed keeps its angle to that circle.
  look(40 * degree, -50 * degree);
  const ObserverFrame frame = first_frame(simulation);
  const double angle = frame.parallactic_angle_rad(simulation.observation.phase_centre) -
                       frame.apparent_centre(simulation.observation.phase_centre).frame_angle_rad -
                       frame.horizontal(simulation.observation.phase_centre).azimuth_rad;
  expect_sample(simulation, 0, 1 + 0.2 * std::cos(2 * angle));
  expect_sample(simulation, 1, -0.2 * std::sin(2 * angle));
}

TEST(KnownValues, ASourceVanishesInTheSecondThatItSets) {
  Simulation simulation = small_observation(2);
  simulation.observation.integration_s = 0.25;
  simulation.observation.times = 400;
  simulation.observation.channels = 1;
  Source source = source_at({first_frame(simulation).lst_rad() - 90.5 * degree, 0}, 0, 0);
  while (first_frame(simulation).horizontal(source.direction).altitude_rad < 0.1 * degree) {
    source.direction.ra_rad += 0.05 * degree;
  }
  simulation.sky.sources = {source};
  const Recording run = record(simulation, {});
  for (int time = 0; time < 400; ++time) {
    const ObserverFrame frame(run.rows[time].time, {}, simulation.telescope.centre_itrf_m);
    EXPECT_EQ(run.at(time, 0, 0) != 0.0, frame.horizontal(source.direction).altitude_rad > 0) << time;
  }
  EXPECT_NEAR(std::abs(run.at(0, 0, 0)), 1, 1e-6);
  EXPECT_EQ(run.at(399, 0, 0), 0.0);
}

}  // namespace
}  // namespace fringekit::test
