// Arrays that are large enough for a group of channels to share the matrix of each Jones term.

#include <gtest/gtest.h>

#include "operators/scene/method.hpp"
#include "pipeline/simulate/fixtures.hpp"
#include "support/warnings.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

class FactoredTerms : public testing::Test {
 protected:
  FactoredTerms() {
    observation.times = 1;
    observation.channels = 22;
    observation.channel_width_hz = 1e6;
    observation.integration_s = 20;
    observation.smearing = observation.autocorrelations = true;
    simulation.sky = random_sky(observation.phase_centre, 11, true);
    for (std::size_t k = 0; k < antennas.size(); ++k) antennas[k].type = static_cast<int>(k % 2);
    antennas[1].mount = Mount::equatorial;
    simulation.beams = {station(1), station(2)};
  }

  /// Its dipoles are parallel, and the whole station is turned by `seed` radians.
  static ApertureArray station(unsigned seed) {
    ApertureArray made{random_layout(3, 3, seed), {}};
    for (StationElement& element : made.layout.elements) element.feed_angle_rad.fill(seed);
    return made;
  }

  void expect_direct_sum(bool factored = true) {
    const std::vector<Sample> expected = direct_sum(simulation);
    for (const FloatWidth precision : precisions) {
      const detail::Scene scene(simulation, simulation.sky);
      EXPECT_EQ(detail::choose_method(scene, precision).kind == detail::SumKind::factored_terms, factored);
      EXPECT_LE(relative_max_error(record(simulation, run_options(precision)).vis, expected),
                by_width(precision, 1e-5, 1e-9));
    }
  }

  const CapturedWarnings warnings;
  Simulation simulation = small_observation(18);
  Observation& observation = simulation.observation;
  std::vector<Antenna>& antennas = simulation.telescope.antennas;
};

TEST_F(FactoredTerms, StationsAndDishesMatchTheDirectSum) {
  ApertureArray tapered = station(3), isotropic = station(4);
  tapered.element = {ElementKind::dipole, 0.7, false, true, true, ElementTaper::cosine, 1.5};
  isotropic.element.kind = ElementKind::isotropic;
  for (const Conventions conventions : {Conventions::standard, Conventions::oskar}) {
    observation.conventions = conventions;
    for (const Beam& beam : std::vector<Beam>{tapered, isotropic, NoBeam{}, GaussianBeam{1.8 * degree, 1e9},
                                              OskarGaussianBeam{2 * degree, 1e9}, AiryBeam{13.5, 2}}) {
      SCOPED_TRACE(beam.index());
      simulation.beams[1] = beam;
      expect_direct_sum();
    }
  }
}

TEST_F(FactoredTerms, PointingErrorsAndADriftScanMatchTheDirectSum) {
  simulation.beams = {GaussianBeam{1.8 * degree, 1e9}, AiryBeam{13.5, 2}};
  simulation.pointing_errors = PointingErrors{};
  for (int k = 0; k < std::ssize(antennas); ++k) simulation.pointing_errors->offset_rad.push_back({2e-4 * k, -1e-3});
  observation.times = 2;
  expect_direct_sum();

  simulation.pointing_errors.reset();
  simulation.beams[0] = station(1);
  const ObserverFrame frame(observation.start, {}, simulation.telescope.centre_itrf_m);
  simulation.sky = random_sky({frame.lst_rad(), to_geodetic(simulation.telescope.centre_itrf_m).latitude_rad}, 7, true);
  observation.drift = true;
  observation.integration_s = 2;
  expect_direct_sum();
}

TEST_F(FactoredTerms, AnyBandAndAnySmearingMatchTheDirectSum) {
  for (const double width_hz : {1e4, -3e6, 4e7}) {
    for (const double smearing_s : {0, 1, 600}) {
      SCOPED_TRACE(testing::Message() << width_hz << " Hz, " << smearing_s << " s");
      observation.channel_width_hz = width_hz;
      observation.smearing_time_s = smearing_s;
      expect_direct_sum();
    }
  }
}

TEST_F(FactoredTerms, SeveralChunksAndTilesMatchTheDirectSum) {
  observation.channels = 11;
  simulation.beams = {GaussianBeam{1.8 * degree, 1e9}, AiryBeam{13.5, 2}};
  antennas.resize(12);
  simulation.sky = random_sky(observation.phase_centre, 1200, true);
  for (Source& source : simulation.sky.sources) source.shape = {};
  expect_direct_sum();

  antennas = small_observation(33).telescope.antennas;
  antennas[20].type = 1;
  observation.channels = 70;
  simulation.sky.sources.resize(2);
  expect_direct_sum();
}

TEST_F(FactoredTerms, EverySpectrumThatKeepsItsPolarisationMatchesTheDirectSum) {
  auto& sources = simulation.sky.sources;
  sources[0].stokes_jy = {0, 0.3, -1, 0.1};
  sources[1].spectral_terms = {-100 * sources[1].stokes_jy[0]};
  sources[1].reference_frequency_hz = 8e8;
  sources[2].stokes_jy = {};
  sources[5].stokes_jy = {};
  sources[5].spectrum = SpectrumKind::lines;
  sources[5].samples = {{8.05e8, {3, 0, 0, 0}, 4e6}};
  expect_direct_sum();
}

TEST_F(FactoredTerms, ASkyWithoutCircularPolarisationMatchesTheDirectSum) {
  for (Source& source : simulation.sky.sources) source.stokes_jy[3] = 0;
  expect_direct_sum();
}

TEST_F(FactoredTerms, SourcesThatSomeStationsCannotSeeMatchTheDirectSum) {
  antennas[2].itrf_m = to_itrf({24 * degree, -30.71 * degree, 0});
  observation.smearing_width_hz = 10;
  observation.smearing_time_s = 1e-3;
  observation.first_frequency_hz = 5e7;
  const ObserverFrame frame(observation.start, {}, simulation.telescope.centre_itrf_m);
  simulation.sky = random_sky({frame.lst_rad() - 88.5 * degree, 0}, 11, true);
  expect_direct_sum();
}

TEST_F(FactoredTerms, TheRoundingOfEqualSourcesDoesNotAddUp) {
  antennas.resize(12);
  observation.channels = 16;
  Source source = source_at(observation.phase_centre, 0, 0);
  source.stokes_jy = {0.7, 0.1, 0, 0};
  source.spectral_terms = {-2.5};
  source.reference_frequency_hz = 8e8;
  RunOptions options = run_options(FloatWidth::single_precision);
  options.sky_method = SkyMethod::direct;
  // Antennas that share a beam are summed in another way, which must hold too.
  for (const auto& [second, count] : {std::pair<Beam, int>{NoBeam{}, 40'000}, {IsotropicBeam{}, 200'000}}) {
    simulation.beams = {IsotropicBeam{}, second};
    if (count > 40'000) {
      antennas = small_observation(3).telescope.antennas;
      simulation.beams.pop_back();
    }
    simulation.sky.sources = {source};
    std::vector<Sample> expected = direct_sum(simulation);
    for (Sample& sample : expected) sample *= count;
    simulation.sky.sources.assign(count, source);
    EXPECT_LE(relative_max_error(record(simulation, options).vis, expected), 7e-6) << count;
  }
}

TEST_F(FactoredTerms, WhatChangesTheMatrixFromChannelToChannelIsSummedOtherwise) {
  ApertureArray in_metres = station(3);
  in_metres.element.length_in_metres = true;
  const std::vector<std::function<void()>> changes{
      [&] { simulation.sky.sources[2].rotation_measure_rad_per_m2 = 30; },
      [&] { simulation.sky.sources[1].stokes_jy[0] = 0; }, [&] { simulation.beams[1] = in_metres; },
      [&] { simulation.beams[1] = squinting_taper(); }, [&] { observation.polarisation = Polarisation::circular; }};
  const Simulation plain = simulation;
  for (const auto& change : changes) {
    simulation = plain;
    simulation.beams = {IsotropicBeam{}, AiryBeam{13.5, 2}};
    change();
    expect_direct_sum(false);
  }
}

}  // namespace
}  // namespace fringekit::test
