#include "fringekit/io/configuration.hpp"

#include "cli/fixture.hpp"
#include "fringekit/astro/geodetic.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/io/provenance.hpp"

namespace fringekit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ConfigurationFile : public ObservationTest {
 protected:
  Configuration read(const std::string& text, const std::vector<std::string>& assignments = {}) const {
    return read_configuration(write("run.toml", text), assignments);
  }
  Simulation with(const std::vector<std::string>& assignments) const { return read(clean, assignments).simulation; }

  const std::string clean = small_configuration;
};

TEST_F(ConfigurationFile, ReadsTheRequiredKeysAndDefaultsTheRest) {
  const auto [simulation, precision, inputs, output, schedule] = read(clean);
  EXPECT_FALSE(schedule);
  const Observation& observation = simulation.observation;
  EXPECT_DOUBLE_EQ(observation.phase_centre.ra_rad, 150 * degree);
  EXPECT_DOUBLE_EQ(observation.phase_centre.dec_rad, -45 * degree);
  EXPECT_EQ(observation.start.day, 2460370.5);
  EXPECT_DOUBLE_EQ(observation.start.fraction, 20.0 / 24);
  EXPECT_EQ(std::pair(observation.times, observation.integration_s), std::pair(5L, 600.0));
  EXPECT_THAT(channel_frequencies_hz(observation), ElementsAre(1.000e9, 1.001e9, 1.002e9));
  EXPECT_TRUE(observation.smearing);
  EXPECT_FALSE(observation.autocorrelations);
  EXPECT_EQ(simulation.telescope.centre_itrf_m, to_itrf({21 * degree, -31 * degree, 1000}));
  EXPECT_THAT(simulation.beams, IsEmpty());
  EXPECT_FALSE(simulation.noise);
  EXPECT_EQ(precision, FloatWidth::single_precision);
  EXPECT_THAT(inputs, ElementsAre(folder / "run.toml", folder / "dishes.txt", folder / "field.txt"));
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(ConfigurationFile, ReadsTheOptionalKeys) {
  const auto [simulation, precision, inputs, output, schedule] = read(clean + R"(smearing = false
autocorrelations = true
ut1_minus_utc_s = -0.25
polar_x_arcsec = 0.1
polar_y_arcsec = 0.3
[beam]
type = "Gaussian"
fwhm_deg = 1.8
reference_frequency_hz = 8e8
[noise]
sefd_jy = 450
seed = 9007199254740993
[run]
precision = "double")");
  const Observation& observation = simulation.observation;
  EXPECT_FALSE(observation.smearing);
  EXPECT_TRUE(observation.autocorrelations);
  EXPECT_EQ(observation.earth.ut1_minus_utc_s, -0.25);
  EXPECT_DOUBLE_EQ(observation.earth.polar_x_rad, 0.1 * arcsecond);
  EXPECT_DOUBLE_EQ(observation.earth.polar_y_rad, 0.3 * arcsecond);
  EXPECT_DOUBLE_EQ(std::get<GaussianBeam>(simulation.beams.at(0)).fwhm_rad, 1.8 * degree);
  EXPECT_EQ(std::get<GaussianBeam>(simulation.beams.at(0)).reference_frequency_hz, 8e8);
  EXPECT_EQ(simulation.noise.value_or(Noise{}).sefd_jy, 450);
  EXPECT_EQ(simulation.noise.value_or(Noise{}).seed, 9007199254740993U);
  EXPECT_EQ(precision, FloatWidth::double_precision);
}

TEST_F(ConfigurationFile, ReadsABeamCubeAndWarnsOfAnotherTypesKey) {
  const Configuration configuration =
      read(clean + "[beam]\nfwhm_deg = 1\n", {"beam.type=cube", "beam.file=" FRINGEKIT_BEAM_CUBE});
  EXPECT_EQ(std::get<TabulatedBeam>(configuration.simulation.beams.at(0)).correlations, 4);
  EXPECT_THAT(configuration.inputs, testing::Contains(FRINGEKIT_BEAM_CUBE));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("line 20: beam.fwhm_deg is ignored")));
}

TEST_F(ConfigurationFile, GivesEachAntennaTheBeamOfItsTable) {
  write("dishes.txt", "0 0 0 13.5 M0\n300 0 0 15 S1\n0 400 0 13.5 M2\n-120 90 0 25 V3\n");
  const std::string mixed = clean + "[beam]\ntype = 'airy'\n[beam.big]\nantennas = ['V*']\ntype = 'isotropic'\n";
  const Simulation simulation = read(mixed, {"beam.big.feed_angle_deg=45"}).simulation;
  const auto beam_of = [&](int antenna) { return simulation.beams.at(simulation.telescope.antennas[antenna].type); };
  EXPECT_EQ(simulation.beams.size(), 3U);
  EXPECT_EQ(std::get<AiryBeam>(beam_of(1)).diameter_m, 15);
  EXPECT_EQ(std::get<AiryBeam>(beam_of(2)).diameter_m, 13.5);
  EXPECT_TRUE(std::holds_alternative<IsotropicBeam>(beam_of(3)));
  EXPECT_DOUBLE_EQ(simulation.telescope.antennas[3].feed_angle_rad, 45 * degree);
  const Simulation by_size = read(mixed, {"beam.a.antenna_diameter_m=13.5", "beam.a.type=isotropic"}).simulation;
  EXPECT_TRUE(std::holds_alternative<IsotropicBeam>(by_size.beams.at(by_size.telescope.antennas[2].type)));
  EXPECT_TRUE(std::holds_alternative<AiryBeam>(by_size.beams.at(by_size.telescope.antennas[1].type)));
  EXPECT_EQ(read(simulation.history).simulation.history, simulation.history);
  for (const auto& [assignment, message] :
       Refusals{{"beam.big.antennas=X*", "'X*', which fits no antenna; their names run from M0 to V3"},
                {"beam.more.antennas=['M0', 'V3']", "takes antenna V3, which beam.big has"},
                {"beam.more.antenna_diameter_m=14", "which no antenna of the layout has"},
                {"beam.more.type=none", "beam.more.antennas is missing"},
                {"beam.big.tpye=none", "did you mean 'beam.type'?"},
                {"beam.type.file=a", "unknown key 'beam.type.file'"},
                {"beam.antennas=M0", "belongs in a table such as"}}) {
    EXPECT_THAT(refusal([&, &typed = assignment] { read(mixed, {typed}); }), HasSubstr(message));
  }
  EXPECT_THAT(refusal([&] { read(replaced(mixed, "type = 'airy'", "")); }), HasSubstr("antenna M0 has no beam"));
}

TEST_F(ConfigurationFile, ReadsAnSefdTableByOrderOrByName) {
  const auto table = [&](const std::string& text) {
    return with({"noise.file=" + write("sefd.txt", text).string()}).noise.value_or(Noise{});
  };
  for (const std::string& text : untidy_forms("Frequency_MHz,ant003,ant*\n900,10,20\n1100,30,40\n")) {
    EXPECT_THAT(table(text).frequency_hz, ElementsAre(9e8, 1.1e9)) << text;
    EXPECT_THAT(table(text).table_sefd_jy, ElementsAre(20, 40, 20, 40, 20, 40, 10, 30)) << text;
  }
  EXPECT_THAT(table("FREQ ANT003 ANT*\n1e9 1 2\n").table_sefd_jy, ElementsAre(2, 2, 2, 1));
  EXPECT_THAT(table("1e9 1 2 3 4\n").table_sefd_jy, ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(table("# freq (GHz), SEFD\n1, 5\n2, 6\n").frequency_hz, ElementsAre(1e9, 2e9));
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(ConfigurationFile, RefusesAFrequencyOrASiteInAnotherUnit) {
  const std::string text = clean + "[beam]\ntype = 'oskar_gaussian'\nfwhm_deg = 1\n";
  for (const std::string key : {"observation.first_frequency_hz", "observation.channel_width_hz",
                                "observation.smearing_width_hz", "beam.reference_frequency_hz"}) {
    EXPECT_THAT(refusal([&] { read(text, {key + "=8"}); }), testing::AllOf(HasSubstr(key + " is 8"), HasSubstr("MHz")));
  }
  EXPECT_EQ(with({"observation.channel_width_hz=3", "observation.narrow_channels=true"}).observation.channel_width_hz,
            3);
  EXPECT_THAT(refusal([&] {
                with({"telescope.longitude_deg=0.374", "telescope.latitude_deg=-0.536"});
              }),
              HasSubstr("seem to be in radians"));
}

TEST_F(ConfigurationFile, RefusesAnIdleKeyOnlyWhereItWasMeantToAct) {
  write("station.txt", "0 0\n");
  const std::string array = "[beam]\ntype = 'aperture_array'\nstation = 'station.txt'\n";
  for (const auto& [more, key] : Refusals{{array + "cosine_power = 2", "beam.cosine_power"},
                                          {array + "feed_angle_deg = 45", "beam.feed_angle_deg"}}) {
    EXPECT_THAT(refusal([&, &end = more] { read(clean + end); }), HasSubstr(key + " would have no effect"));
  }
  for (const auto& [more, key] : Refusals{{"[beam]\ntype = 'airy'\ndiameter_m = 9\nfwhm_deg = 1", "beam.fwhm_deg"},
                                          {array + "taper = 'none'\ncosine_power = 2", "beam.cosine_power"},
                                          {array + "feed_angle_deg = 0", "beam.feed_angle_deg"},
                                          {"conventions = 'oskar'\nut1_minus_utc_s = 0.2", "ut1_minus_utc_s"},
                                          {"smearing = false\nsmearing_width_hz = 1", "smearing_width_hz"},
                                          {"[gains]\ninterval_s = 60", "gains.interval_s"}}) {
    read(clean + more);
    EXPECT_THAT(warnings.lines(), testing::Contains(HasSubstr(key + " is ignored")));
  }
}

TEST_F(ConfigurationFile, TakesANarrowChannelWhoseWidthChangesNothing) {
  std::vector<std::string> keys{"observation.channel_width_hz=1", "observation.channels=1",
                                "observation.smearing=false"};
  EXPECT_EQ(with(keys).observation.channel_width_hz, 1);
  keys.emplace_back("noise.sefd_jy=400");
  EXPECT_THAT(refusal([&] { with(keys); }), HasSubstr("as if in MHz"));
}

TEST_F(ConfigurationFile, GivesEachBeamIdItsOwnBeam) {
  write("dishes.txt", "Name Number BeamID E N U\nA 0 1 0 0 0\nB 1 0 90 0 0\nC 2 1 0 70 0\n");
  const std::string text = clean + "[beam]\ntype = 'airy'\ndiameter_m = 14\n";
  EXPECT_EQ(read(text).simulation.beams.size(), 1U);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("BeamIDs are 1 and 0")));
  const Simulation simulation = read(text + "[beam.new]\nbeam_id = 1\ntype = 'isotropic'\n").simulation;
  for (const Antenna& antenna : simulation.telescope.antennas) {
    EXPECT_EQ(std::holds_alternative<AiryBeam>(simulation.beams.at(antenna.type)), antenna.name == "B");
  }
}

TEST_F(ConfigurationFile, GivesAnotherFilesAntennasTheStationsOfAFolderAndListsItsFiles) {
  const std::vector<std::filesystem::path> files{
      write("beam.toml", "telescope.layout = 'array'\nbeam.type = 'aperture_array'\n"),
      write("array/position.txt", "21 -31\n"),
      write("array/layout.txt", "0 0\n9 0\n0 9\n"),
      write("array/station_type_map.txt", "1\n0\n1\n"),
      write("array/a/layout.txt", "0 0\n"),
      write("array/b/layout.txt", "0 0\n1 1\n")};
  VisibilityHeader header;
  header.telescope.antennas.resize(3);
  const auto read_beams = [&] { return read_beam_configuration(files[0], header, {}); };
  const PredictionInputs inputs = read_beams();
  std::vector<std::size_t> elements;
  elements.reserve(inputs.settings.antennas.size());
  for (const Antenna& antenna : inputs.settings.antennas) {
    elements.push_back(std::get<ApertureArray>(inputs.settings.beams.at(antenna.type)).layout.elements.size());
  }
  EXPECT_THAT(elements, ElementsAre(2, 1, 2));
  EXPECT_THAT(inputs.files, testing::IsSupersetOf(files));
  header.telescope.antennas.resize(4);
  EXPECT_THAT(refusal(read_beams), HasSubstr("has 3 stations; expected one for each of the 4 antennas"));
}

TEST_F(ConfigurationFile, AnIdentityFollowsTheContentsOfTheInputsAndNotTheirPaths) {
  const auto first = write("first.txt", "abc");
  const Provenance provenance = provenance_of("settings", {first});
  // This is the first example of FIPS 180-2.
  EXPECT_EQ(provenance.checksums,
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  " + first.string() + "\n");
  EXPECT_EQ(provenance_of("settings", {write("copy.txt", "abc")}).identity, provenance.identity);
  EXPECT_NE(provenance_of("settings", {write("other.txt", "abd")}).identity, provenance.identity);
  EXPECT_NE(provenance_of("other settings", {first}).identity, provenance.identity);
}

TEST_F(ConfigurationFile, RefusesLinearPatternsForCircularFeeds) {
  EXPECT_THAT(refusal([&] {
                with({"beam.type=beamfits", "telescope.feeds=circular"});
              }),
              HasSubstr("holds linear feeds"));
}

TEST_F(ConfigurationFile, TakesAWholeKeyInQuotes) {
  EXPECT_EQ(read("'noise.sefd_jy' = 40\n" + clean).simulation.noise.value_or(Noise{}).sefd_jy, 40);
}

TEST_F(ConfigurationFile, RefusesAKeyThatWouldOverflowTheStack) {
  const std::string key = replaced(std::string(32000, 'a'), "a", "a.") + "a";
  EXPECT_THAT(refusal([&] { read(key + " = 1\n"); }), HasSubstr("line 1: a key is past the limit of 16 parts"));
  EXPECT_THAT(refusal([&] { with({"observation.times={" + key + "=1}"}); }), HasSubstr("expected a whole number"));
  const std::string here = replaced(std::string(20, 'a'), "a", "./");
  EXPECT_EQ(read(replaced(clean, "field.txt\"]", here + "field.txt\"] # " + here)).simulation.sky.size(), 1);
}

TEST_F(ConfigurationFile, ReadsTheInstrumentsErrors) {
  write("offsets.txt", "1 2\n0 0\n0 0\n-3 4\n");
  const Simulation simulation = with({"pointing.file=offsets.txt", "pointing.jitter_rms_arcsec=5", "pointing.seed=2",
                                      "gains.phase_rms_deg=10", "gains.interval_s=60", "telescope.mount=equatorial",
                                      "telescope.feeds=circular", "observation.max_uv_m=350"});
  const PointingErrors pointing = simulation.pointing_errors.value_or(PointingErrors{});
  EXPECT_THAT(pointing.offset_rad.at(3), ElementsAre(-3 * arcsecond, 4 * arcsecond));
  EXPECT_EQ(std::pair(pointing.jitter_rms_rad, pointing.seed), std::pair(5 * arcsecond, std::uint64_t{2}));
  EXPECT_EQ(simulation.random_gains.value_or(RandomGains{}).phase_rms_rad, 10 * degree);
  EXPECT_EQ(simulation.random_gains.value_or(RandomGains{}).interval_s, 60);
  EXPECT_EQ(simulation.telescope.antennas[2].mount, Mount::equatorial);
  EXPECT_EQ(simulation.observation.polarisation, Polarisation::circular);
  EXPECT_EQ(std::pair(simulation.observation.filter.longest, simulation.observation.filter.in_metres),
            std::pair(350.0, true));
  EXPECT_THAT(refusal([&] {
                with({"observation.min_uv_m=1", "observation.max_uv_wavelengths=9"});
              }),
              HasSubstr("does not go with"));
}

TEST_F(ConfigurationFile, JoinsSkiesAndOverridesTheirPositionAngles) {
  write("more/blob.txt", "Format = Name, Type, Ra, Dec, I, MajorAxis, MinorAxis\nblob, GAUSSIAN, 0, 0, 1, 60, 10\n");
  const std::string both = R"(sky.files=["field.txt", "more/blob.txt"])";
  EXPECT_EQ(with({both}).sky.named(0).name, "centre");
  EXPECT_FALSE(with({both}).sky.named(1).shape.north_at_source);
  EXPECT_TRUE(with({both, "sky.position_angle_from=source"}).sky.named(1).shape.north_at_source);
  EXPECT_THAT(warnings.lines(), IsEmpty());
  EXPECT_THAT(refusal([&] { with({R"(sky.files=["field.txt", "./field.txt"])"}); }), HasSubstr("would count twice"));
}

TEST_F(ConfigurationFile, PassesOnTheAxesOfOffsets) {
  const Telescope telescope = with({"telescope.offset_axes=earth_centred"}).telescope;
  EXPECT_NEAR(telescope.antennas.at(1).itrf_m[0] - telescope.centre_itrf_m[0], 300, 1e-6);
}

TEST_F(ConfigurationFile, TakesAStartInAnyZone) {
  for (const std::string start : {"2024-03-01T00:30:00.25Z", "2024-03-01 00:30:00.25", "'2024-03-01T00:30:00.25Z'",
                                  "2024-02-29T19:00:00.25-05:30", "2024-03-01T02:30:00.25+02:00"}) {
    EXPECT_EQ(to_iso_8601(with({"observation.start=" + start}).observation.start), "2024-03-01T00:30:00.250") << start;
  }
}

TEST_F(ConfigurationFile, TakesTheLastAssignmentAndRecordsItAsToml) {
  const Simulation simulation = with({"observation.times=7", "observation.times = 1e2", "observation.smearing=False"});
  EXPECT_EQ(simulation.observation.times, 100);
  EXPECT_FALSE(simulation.observation.smearing);
  const Simulation again = read(simulation.history).simulation;
  EXPECT_EQ(again.observation.times, 100);
  EXPECT_EQ(again.history, simulation.history);
}

TEST_F(ConfigurationFile, ReadsAnUntidyFileAsTheCleanOne) {
  const std::string expected = read(clean).simulation.history;
  for (const std::string& text : {replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), "\xEF\xBB\xBF" + clean,
                                  replaced(clean, " = ", "\t=\t"), replaced(clean, "\n", " # note\n\n  ")}) {
    EXPECT_EQ(read(text).simulation.history, expected) << text;
  }
}

TEST_F(ConfigurationFile, NamesTheLineOfAFaultAndWhatWasExpected) {
  for (const auto& [good, bad, message] : std::vector<std::array<std::string, 3>>{
           {"times =", "tmies =", "15: unknown key 'observation.tmies'; did you mean 'observation.times'?"},
           {"ra_deg", "RA", "11: unknown key 'observation.RA'; did you mean 'observation.ra_deg'?"},
           {"channels =", "seed =", "18: unknown key 'observation.seed'; did you mean 'noise.seed'?"},
           {"files", "zzz", "8: unknown key 'sky.zzz'; [sky] takes files, dialect, position_angle_from"},
           {"[sky]", "[Skies]", "7: unknown table 'Skies'; did you mean 'sky'?"},
           {"[sky]", "[[sky]]", "7: sky is given a value; expected one table"},
           {"[telescope]", "My run", "1: 'My run' is not valid TOML"},
           {"600.0", "600,0", "14: 'integration_s = 600,0' is not valid TOML"},
           {"times = 5", "", "10: observation.times is missing; expected a whole number"},
           {"height_m = 1000", "", "1: telescope.height_m is missing"},
           {"times = 5", "times = 2.5", "15: observation.times is 2.5; expected a whole number from 1 to 1000000"},
           {"times = 5", "times = 0", "15: observation.times is 0; expected"},
           {"-45.0", "-95.0", "12: observation.dec_deg is -95; expected degrees from -90 to 90"},
           {"150.0", "nan", "11: observation.ra_deg is nan; expected degrees"},
           {"150.0", "'10:00:00'", R"(11: observation.ra_deg is "10:00:00"; expected degrees)"},
           {"1.0e9", "0", "16: observation.first_frequency_hz is 0; expected a frequency in Hz, above 0"},
           {"1.0e6", "-6e8", "17: observation.channel_width_hz is -600000000; expected a width other than 0 that"},
           {"2024-03-01T20:00:00Z", "'01/03/2024'", R"(13: observation.start is "01/03/2024"; expected a date and)"},
           {"03-01T", "02-30T", "13: 'start = 2024-02-30T20:00:00Z' is not valid TOML"},
           {R"(["field.txt"])", "[1]", "8: sky.files is [ 1 ]; expected a list"},
           {"dishes.txt", "absent.txt", "2: telescope.layout: "},
           {"channels = 3", "channels = 3\n[noise]", "19: noise.sefd_jy is missing"},
           {"channels = 3", "channels = 3\n[beam]\ntype = 'horn'", R"(20: beam.type is "horn"; expected "none" or)"}}) {
    const std::string text = replaced(clean, good, bad);
    EXPECT_THAT(refusal([&] { read(text); }), HasSubstr("run.toml, line " + message));
  }
  EXPECT_THAT(refusal([&] { read(""); }), HasSubstr("run.toml: observation.ra_deg is missing"));
}

TEST_F(ConfigurationFile, NamesAFaultyAssignment) {
  for (const auto& [assignment, message] :
       Refusals{{"observation.times", "--set is 'observation.times'; expected KEY=VALUE"},
                {"times=3", "--set: unknown key 'times'; did you mean 'observation.times'?"},
                {"observation.times=many", R"(--set: observation.times is "many"; expected a whole number)"},
                {"observation.smearing=2", "--set: observation.smearing is 2; expected true or false"},
                {"sky.files=[field.txt]", "each name in a list needs quotes"},
                {"noise.seed=1", "--set: noise.sefd_jy is missing"}}) {
    EXPECT_THAT(refusal([&, &typed = assignment] { with({typed}); }), HasSubstr(message));
  }
}

}  // namespace
}  // namespace fringekit::test
