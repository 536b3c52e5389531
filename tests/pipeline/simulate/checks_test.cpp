#include <gmock/gmock.h>

#include "pipeline/simulate/fixtures.hpp"
#include "support/warnings.hpp"

namespace fringekit::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

class Checks : public testing::Test {
 protected:
  Checks() { reset(); }

  void reset() {
    simulation = small_observation();
    simulation.sky.sources = {source_at(simulation.observation.phase_centre, 0.01, 0)};
    simulation.beams = {smooth_cube(4)};
    options = {};
  }

  /// Both entry points refuse the simulation as it now stands, before the sink hears of it. It is then reset.
  void expect_refused(const char* words) {
    Recording sink;
    EXPECT_THAT([&] { check_simulation(simulation, options); }, ThrowsMessage<InputError>(HasSubstr(words)));
    EXPECT_THROW(simulate(simulation, sink, options), InputError) << words;
    EXPECT_FALSE(sink.begun);
    reset();
  }

  template <class T>
  void expect_refused(T& field, std::type_identity_t<T> value, const char* words) {
    field = value;
    expect_refused(words);
  }

  Source& source() { return simulation.sky.sources[0]; }
  TabulatedBeam& cube() { return std::get<TabulatedBeam>(simulation.beams[0]); }

  const CapturedWarnings warnings;
  const double nan = std::nan("");
  Simulation simulation;
  Observation& observation = simulation.observation;
  RunOptions options;
};

TEST_F(Checks, TheFirstBadSourceInArraysIsNamed) {
  Source one = source();
  one.reference_frequency_hz = observation.first_frequency_hz / 100;
  for (int k = 0; k < 50'000; ++k) {
    one.name = std::to_string(k);
    one.spectral_terms = {k == 20'000 || k == 40'000 ? 30 : -0.7};
    simulation.sky.arrays.push_back(one);
  }
  expect_refused("source '20000' reaches");
}

TEST_F(Checks, AGoodRunIsSummarisedInSilence) {
  simulation.sky.sources.push_back(source_at({0, 80 * degree}, 0, 0));
  const SimulationSummary summary = check_simulation(simulation);
  EXPECT_EQ(summary.rows, 21 * 3);
  EXPECT_EQ(summary.channels, 4);
  EXPECT_EQ(summary.sources_above_horizon, 1);
  EXPECT_EQ(summary.output_bytes, 21 * 3 * 4 * 4 * 8);
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(Checks, RefuseABadObservation) {
  expect_refused(observation.first_frequency_hz, 0, "first_frequency_hz is 0");
  expect_refused(observation.first_frequency_hz, nan, "first_frequency_hz is nan");
  expect_refused(observation.first_frequency_hz, 800, "both in Hz");
  expect_refused(observation.first_frequency_hz, 1e300, "highest channel");
  expect_refused(observation.channel_width_hz, 0, "channel_width_hz is 0");
  expect_refused(observation.channel_width_hz, -3e8, "last channel");
  expect_refused(observation.integration_s, -1, "integration_s is -1");
  expect_refused(observation.integration_s, 1e12, "times x integration_s");
  expect_refused(observation.times, 0, "times is 0");
  expect_refused(observation.times, INT64_MAX, "times is");
  expect_refused(observation.channels, -2, "channels is -2");
  expect_refused(observation.channels, INT64_MAX, "channels is");
  expect_refused(observation.phase_centre.dec_rad, 91 * degree, "declination");
  expect_refused(observation.start.day, nan, "start");
  observation.times = observation.channels = 1'000'000;
  observation.autocorrelations = true;
  expect_refused("samples");
}

TEST_F(Checks, RefuseABadTelescope) {
  expect_refused(simulation.telescope.antennas, {}, "0 antennas");
  expect_refused(simulation.telescope.antennas, {simulation.telescope.antennas[0]}, "one antenna");
  expect_refused(simulation.telescope.centre_itrf_m, {}, "centre");
  expect_refused(simulation.telescope.antennas[2].itrf_m[1], nan, "'2a'");
  expect_refused(simulation.telescope.antennas[3].itrf_m, {10, 20, 0}, "not an offset");
}

TEST_F(Checks, RefuseABadSource) {
  expect_refused(source().stokes_jy[2], nan, "source 'point' needs finite fluxes");
  expect_refused(source().direction.ra_rad, nan, "right ascension");
  expect_refused(source().spectral_terms, {-0.7}, "reference frequency");
  expect_refused(source().shape.major_rad, -1, "axes");
  expect_refused(source().shape.minor_rad, 1e200, "axes");
  source().reference_frequency_hz = 1e8;
  expect_refused(source().spectral_terms, {0, 0, 100}, "this precision cannot hold");
}

TEST_F(Checks, RefuseABadBeamOrNoise) {
  expect_refused(cube().correlations, 3, "3 correlations");
  expect_refused(cube().l_samples, 1, "2 samples or more");
  expect_refused(cube().m_samples, 8, "its axes call for");
  expect_refused(cube().l_extent, {0.1, 0.1}, "extents");
  expect_refused(cube().frequency_hz[1], 7e8, "increasing");
  expect_refused(cube().values[5], nan, "not finite");
  expect_refused(cube().values[5], 1e20, "this precision cannot hold");
  expect_refused(simulation.beams[0], GaussianBeam{0, 1e9}, "FWHM");
  expect_refused(simulation.noise, Noise{-1, 0}, "sefd_jy is -1");
}

TEST_F(Checks, RefuseABadInstrument) {
  expect_refused(simulation.beams[0], OskarGaussianBeam{0, 0}, "FWHM");
  expect_refused(simulation.beams[0], AiryBeam{10, 10}, "blockage");
  expect_refused(simulation.beams[0], CosineTaperBeam{{1e9}, {}}, "lobes for each");
  expect_refused(simulation.beams[0], ApertureArray{}, "no elements");
  FieldBeam field = smooth_field();
  field.azimuth_step_rad /= 2;
  expect_refused(simulation.beams[0], field, "cover 180 degrees");
  expect_refused(simulation.gain_table, GainTable{2, {}, 1, {}}, "2 times");
  expect_refused(simulation.gain_table, GainTable{1, {}, 1, {1.0}}, "call for");
  expect_refused(simulation.random_gains, RandomGains{nan}, "amplitudes");
  expect_refused(simulation.noise, Noise{0, 0, {1e9, 2e9}, {1}}, "SEFD table has 1 values");
  expect_refused(simulation.pointing_errors, PointingErrors{{{0, 0}}}, "offsets for 1 antennas");
  expect_refused(observation.cross_correlations, false, "neither");
  expect_refused(observation.filter, BaselineFilter{2, 1}, "filter");

  const auto station = [&]() -> StationLayout& {
    return simulation.beams[0].emplace<ApertureArray>(ApertureArray{random_layout(3, 1, 1), {}}).layout;
  };
  expect_refused(station().tiles, std::vector(2, random_layout(1, 1, 1)), "2 tile layouts for its 3 rows");
  expect_refused(station().elements[1].cable_error_m, nan, "a station's element");
  station();
  expect_refused(observation.polarisation, Polarisation::circular, "linear feeds");
  station();
  expect_refused(simulation.pointing_errors, PointingErrors{}, "need a dish's beam");
  station();
  expect_refused(simulation.telescope.antennas[0].feed_angle_rad, 1, "feed angle");
  simulation.beams.resize(2);
  expect_refused(simulation.telescope.antennas[0].type, 2, "of type 2");
}

TEST_F(Checks, RefuseTooLittleMemoryAndSayHowMuchIsNeeded) {
  expect_refused(options.max_memory_bytes, mebibyte / 8, "allow at least");
  expect_refused(options.max_memory_bytes, -1, "allow at least");
}

TEST_F(Checks, WarnOfAnEmptySky) {
  simulation.sky = {};
  EXPECT_THAT(record(simulation, options).vis, Each(Sample()));
  EXPECT_THAT(warnings.lines(), ElementsAre(AllOf(HasSubstr("the sky is empty"), HasSubstr("every visibility is 0"))));
}

TEST_F(Checks, WarnOfAFieldThatNeverRises) {
  observation.phase_centre = source().direction = {0, 80 * degree};
  EXPECT_THAT(record(simulation, options).vis, Each(Sample()));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("no source is above the horizon"),
                                            HasSubstr("at 3 of 3 times; those rows are flagged")));
}

TEST_F(Checks, CountTheSourcesOutsideTheCube) {
  simulation.sky.sources.push_back(source_at(observation.phase_centre, 0.07, 0));
  simulation.sky.sources.push_back(source_at(observation.phase_centre, 0, -0.2));
  check_simulation(simulation);
  EXPECT_THAT(warnings.lines(), ElementsAre(AllOf(HasSubstr("outside the beam cube"), HasSubstr("2 of 3"))));
}

TEST_F(Checks, SourcesOutsideACubeOrBelowAFieldGiveNothing) {
  const Direction& centre = observation.phase_centre;
  simulation.sky.sources = {source_at(centre, 0.07, 0), source_at(centre, 0, -0.2),
                            source_at({centre.ra_rad + pi, -centre.dec_rad}, 0, 0)};
  observation.horizon_clip = false;
  EXPECT_THAT(record(simulation, options).vis, Each(Sample()));

  // The field is about 38 degrees from the zenith.
  FieldBeam field = smooth_field();
  field.zenith_angle_step_rad = 2 * degree;
  simulation.beams = {field};
  EXPECT_THAT(record(simulation, options).vis, Each(Sample()));
  EXPECT_EQ(check_simulation(simulation).sources_outside_beam, 3);
}

TEST_F(Checks, RefuseAWrongUnit) {
  const std::vector<std::complex<double>> ones(2 * simulation.telescope.antennas.size(), 1);
  expect_refused(cube().m_extent, {0.9, -3}, "not degrees");
  expect_refused(cube().frequency_hz, {700, 802, 810}, "far beyond the beam cube's planes");
  expect_refused(simulation.gain_table, GainTable{1, {800, 1800}, 1, ones}, "gains.file are in Hz");
  expect_refused(simulation.beams[0], GaussianBeam{degree, 1400}, "reference_frequency_hz in Hz");
  source().spectral_terms = {-0.7};
  expect_refused(source().reference_frequency_hz, 1400, "reference frequency at 1400 Hz");
  source().spectral_terms = {0};
  source().reference_frequency_hz = 1400;
  EXPECT_NO_THROW(check_simulation(simulation));
}

TEST_F(Checks, RefuseATableThatIsForAnotherObservation) {
  const std::size_t antennas = simulation.telescope.antennas.size();
  const auto ones = [&](std::size_t count) { return std::vector<std::complex<double>>(count * antennas, 1); };
  expect_refused(simulation.gain_table, GainTable{4, {}, 1, ones(4)}, "4 times");
  expect_refused(simulation.gain_table, GainTable{1, {8e8, 8.04e8}, 1, ones(2)}, "cover every channel");
  expect_refused(simulation.noise, Noise{0, 0, {1e9, 2e9}, {400, 500}}, "far beyond the SEFD table");
  expect_refused(simulation.noise, Noise{0, 0, {8.3e8, 2e9}, {400, 500}}, "far beyond the SEFD table");
  expect_refused(cube().frequency_hz, {1.7e9, 2e9, 3e9}, "far beyond the beam cube's planes");
  CosineTaperBeam taper = squinting_taper();
  taper.frequency_hz = {1.2e9, 1.6e9};
  expect_refused(simulation.beams[0], taper, "far beyond the cosine taper's table");
  FieldBeam field = smooth_field();
  field.frequency_hz = {1e8, 1.5e8, 2e8};
  expect_refused(simulation.beams[0], field, "far beyond the E-field beam");
  field.frequency_hz = {8.3e8, 9e8, 1e9};
  expect_refused(simulation.beams[0], field, "far beyond the E-field beam");
}

TEST_F(Checks, RefuseAnUnknownMountOnlyWhereItMatters) {
  expect_refused(simulation.telescope.antennas[1].mount, Mount::unknown, "telescope.mount");
  simulation.telescope.antennas[1].mount = Mount::unknown;
  simulation.beams.clear();
  EXPECT_NO_THROW(check_simulation(simulation));
}

}  // namespace
}  // namespace fringekit::test
