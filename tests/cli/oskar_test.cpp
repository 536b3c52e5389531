#include <fmt/format.h>

#include <set>

#include "fringekit/astro/geodetic.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/io/configuration.hpp"
#include "io/text/fixture.hpp"

namespace fringekit::test {
namespace {

using testing::AllOf;
using testing::DoubleEq;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pointwise;

constexpr const char* settings = R"([General]
app=oskar_sim_interferometer
[sky]
oskar_sky_model/file=sky.txt
[observation]
phase_centre_ra_deg=20
phase_centre_dec_deg=-30
start_frequency_hz=1e8
num_channels=2
frequency_inc_hz=2e6
start_time_utc=2024-03-01 04:05:06.5
length=01:00:00
num_time_steps=4
[telescope]
input_directory=array.tm
)";

class OskarSettings : public TextTest {
 protected:
  void SetUp() override {
    write("sky.txt", "20 -30 1\n21 -30 2\n25 -30 3\n");
    write("array.tm/position.txt", "116 -27 300\n");
    write("array.tm/layout.txt", "0 0\n100 0 1\n0 -200\n");
    write("array.tm/station/layout.txt", "0 0\n1 2 0.5\n");
  }

  Configuration read(const std::string& text, const std::vector<std::string>& assignments = {}) const {
    return read_configuration(write("run.ini", text), assignments);
  }
  Simulation with(const std::vector<std::string>& assignments = {}) const {
    return read(settings, assignments).simulation;
  }

  static StationLayout station(const Simulation& simulation, int antenna) {
    return std::get<ApertureArray>(simulation.beams.at(simulation.telescope.antennas.at(antenna).type)).layout;
  }

  /// The refusal of a run while `name` in the telescope folder holds `text`.
  std::string refusal_with(const std::string& name, const std::string& text) {
    write("array.tm/" + name, text);
    std::string message = refusal([&] { with(); });
    std::filesystem::remove_all(folder / "array.tm");
    SetUp();
    return message;
  }

  const Geodetic site{116 * degree, -27 * degree, 300};
};

TEST_F(OskarSettings, TakesOskarsDefaults) {
  const Configuration configuration = read(settings);
  const Observation& observation = configuration.simulation.observation;
  EXPECT_EQ(configuration.precision, FloatWidth::double_precision);
  EXPECT_FALSE(configuration.output);
  EXPECT_EQ(observation.conventions, Conventions::oskar);
  EXPECT_EQ(observation.integration_s, 900);
  EXPECT_EQ(observation.smearing_width_hz, 0);
  EXPECT_EQ(observation.smearing_time_s, 0);
  EXPECT_EQ(configuration.simulation.telescope.name, "array");
  EXPECT_TRUE(std::get<ApertureArray>(configuration.simulation.beams.at(0)).normalise_at_centre);
  EXPECT_THAT(warnings.lines(), IsEmpty());
  EXPECT_EQ(read(settings, {"interferometer/ms_filename=out"}).output, "out.MS");
}

TEST_F(OskarSettings, ReadsEverySpellingOfATimeAndAnOption) {
  for (const std::string start : {"2024-3-1 4:5:6.5", "2024-03-01T04:05:06.500Z", "01-03-2024 04:05:06.5",
                                  "2024/03/01/04:05:06.5", "60370.17021412037"}) {
    EXPECT_EQ(to_iso_8601(with({"observation/start_time_utc=" + start}).observation.start), "2024-03-01T04:05:06.500");
  }
  EXPECT_EQ(with({"observation.length=90.5", "observation\\num_time_steps=1"}).observation.integration_s, 90.5);
  EXPECT_TRUE(std::holds_alternative<IsotropicBeam>(with({"telescope/station_type=iso"}).beams.at(0)));
  EXPECT_FALSE(with({"interferometer/correlation_type=A"}).observation.cross_correlations);
}

TEST_F(OskarSettings, ReadsAnUntidyFileAsTheCleanOne) {
  const std::string expected = with().history;
  for (const std::string& text : {replaced(settings, "\n", "\r\n"), "\xEF\xBB\xBF" + std::string(settings),
                                  replaced(settings, "=", " = "), replaced(settings, "\n", " # note\n\n; a=b\n"),
                                  replaced(settings, "[sky]", "[Sky]"), replaced(settings, "sky.txt", "\"sky.txt\"")}) {
    EXPECT_EQ(read(text).simulation.history, expected) << text;
  }
  EXPECT_EQ(read(expected).simulation.history, expected);
}

TEST_F(OskarSettings, FiltersAndReshapesTheSky) {
  const std::string group = "sky/oskar_sky_model/";
  const Sky sky = with({group + "filter/flux_min=1", group + "filter/radius_outer_deg=2",
                        group + "extended_sources/FWHM_major=60", group + "extended_sources/FWHM_minor=30"})
                      .sky;
  ASSERT_EQ(sky.size(), 1);
  EXPECT_EQ(sky.named(0).stokes_jy[0], 2);
  EXPECT_DOUBLE_EQ(sky.named(0).shape.minor_rad, 30 * arcsecond);
}

TEST_F(OskarSettings, TakesEveryPositionAngleFromNorthAtTheSource) {
  write("sky.txt", "Format = Type, Ra, Dec, I, MajorAxis, MinorAxis, Orientation\nGAUSSIAN, 0, 0, 1, 60, 10, 30\n");
  EXPECT_TRUE(with().sky.named(0).shape.north_at_source);
}

TEST_F(OskarSettings, TurnsNoiseLevelsIntoSefds) {
  write("array.tm/noise_frequencies.txt", "0.9e8\n1.12e8\n");
  write("array.tm/rms.txt", "9\n9\n");
  write("array.tm/station/rms.txt", "0.5\n2\n");
  const double root = std::sqrt(2 * 2e6 * 900);
  EXPECT_THAT(with({"interferometer/noise/enable=true"}).noise.value_or(Noise{}).table_sefd_jy,
              ElementsAre(DoubleEq(0.5 * root), DoubleEq(2 * root)));
  const Simulation ranged =
      with({"interferometer/noise/enable=true", "interferometer/noise/freq=Obs", "interferometer/noise/rms=Range",
            "interferometer/noise/rms/start=1", "interferometer/noise/rms/end=5"});
  EXPECT_THAT(ranged.noise.value_or(Noise{}).table_sefd_jy, ElementsAre(DoubleEq(root), DoubleEq(3 * root)));
}

TEST_F(OskarSettings, RefusesTheNoisesFrequenciesInMegahertz) {
  write("array.tm/noise_frequencies.txt", "90\n112\n");
  write("array.tm/rms.txt", "9\n8\n");
  EXPECT_THAT(refusal([&] { with({"interferometer/noise/enable=true"}); }), HasSubstr("line 1: expected a radio freq"));
}

TEST_F(OskarSettings, RecordsASeedThatItDraws) {
  const Simulation simulation = with({"interferometer/noise/enable=true", "interferometer/noise/freq=Obs",
                                      "interferometer/noise/rms=Range", "interferometer/noise/seed=Time"});
  const std::string assignment = fmt::format("interferometer/noise/seed={}", simulation.noise.value_or(Noise{}).seed);
  EXPECT_THAT(simulation.history, HasSubstr(assignment + "\n"));
  EXPECT_THAT(warnings.lines(), testing::Contains(testing::EndsWith("--set " + assignment)));
}

TEST_F(OskarSettings, ListsEveryFileOfTheFolderThatCounts) {
  const std::vector<std::string> for_dishes{"position.txt", "layout.txt", "station_type_map.txt",
                                            "noise_frequencies.txt", "station/rms.txt"};
  std::vector<std::string> for_stations = for_dishes;
  write("array.tm/station_type_map.txt", "0\n0\n0\n");
  write("array.tm/noise_frequencies.txt", "1e8\n");
  write("array.tm/station/rms.txt", "1\n");
  write("array.tm/log.txt", "");
  for (const char* name : {"layout.txt", "Apodization.txt", "gain_phase.txt", "cable_length_error.txt",
                           "tile/layout_enu.txt", "tile/feed_angle.txt", "tile/feed_angle_y.txt"}) {
    write("array.tm/" + for_stations.emplace_back(std::string("station/") + name), "1\n1\n");
  }
  write("array.tm/station/layout.txt", "0 0\n1 2\n");
  write("array.tm/station/tile/layout_enu.txt", "0 0\n1 2\n");
  for (const auto& [type, names] : {std::pair{"Isotropic", for_dishes}, {"Aperture", for_stations}}) {
    std::set<std::filesystem::path> expected{folder / "run.ini", folder / "sky.txt"};
    for (const std::string& name : names) expected.insert(folder / "array.tm" / name);
    const std::vector<std::filesystem::path> inputs =
        read(settings, {"interferometer/noise/enable=true", fmt::format("telescope/station_type={}", type)}).inputs;
    EXPECT_EQ(std::set(inputs.begin(), inputs.end()), expected) << type;
  }
}

TEST_F(OskarSettings, NamesWhatIsFaultyOrNotSupported) {
  const std::string array = "telescope/aperture_array/array_pattern/";
  for (const auto& [assignment, message] :
       Refusals{{"observation/num_chanels=2", "did you mean 'observation/num_channels'?"},
                {"observation/num_channels=2.5", "expected a whole number"},
                {"observation/length=", "observation/length is missing; expected seconds or h:m:s"},
                {"observation/length=1:30", "expected seconds or h:m:s"},
                {"observation/start_time_utc=01/03/2024 04:05:06", "expected yyyy-M-d h:m:s"},
                {"observation/start_time_utc=2024-02-30 04:05:06", "expected yyyy-M-d h:m:s"},
                {"observation/frequency_inc_hz=0", "since there are several channels"},
                {"observation/start_frequency_hz=100", "and not in MHz or GHz"},
                {"observation/frequency_inc_hz=2", "Hz and not MHz"},
                {"interferometer/channel_bandwidth_hz=0.1", "Hz and not MHz"},
                {"observation/phase_centre_ra_deg=10,20", "expected degrees"},
                {"observation/mode=Drift", "does not support OSKAR's drift scans"},
                {"observation/pointing_file=p.txt", "neither in the working directory nor beside"},
                {"telescope/station_type=VLA", "does not support the VLA"},
                {"telescope/station_type=Dish", "expected 'Aperture array' or"},
                {"telescope/station_type=G", "gaussian_beam/fwhm_deg is missing"},
                {"telescope/input_directory=absent", "neither in the working directory nor beside"},
                {"telescope/ionosphere_screen_type=External", "input_fits_file is missing"},
                {array + "element/x_gain_error_time=0.1", "x_gain_error_time is '0.1', but"},
                {"sky/generator/random_power_law/num_sources=4", "random skies"},
                {"sky/common_flux_filter/flux_min=1", "flux filter"},
                {"interferometer/ignore_w_components=true", "ignoring w"},
                {"app=oskar_imager", "expected those of oskar_sim_interferometer"}}) {
    EXPECT_THAT(refusal([&, &typed = assignment] { with({typed}); }), HasSubstr(message));
  }
  EXPECT_THAT(refusal([&] { read(replaced(settings, "=1e8", "=0")); }),
              HasSubstr("run.ini, line 8: observation/start_freq"));
  EXPECT_THAT(refusal([&] { read(replaced(settings, "length=", "length ")); }),
              HasSubstr("line 12: 'length 01:00:00' is neither"));
  EXPECT_EQ(
      with({array + "element/x_gain=0.0", "sky/generator/grid/fov_deg=3", "simulator/use_gpus=false"}).beams.size(),
      1U);
}

TEST_F(OskarSettings, GeneratesGridsAndHealpixPoints) {
  const std::int64_t listed = with().sky.size();
  const Simulation grid =
      with({"sky/generator/grid/side_length=3", "sky/generator/grid/fov_deg=60", "sky/generator/grid/mean_flux_jy=2"});
  ASSERT_EQ(grid.sky.size(), listed + 9);
  const Source corner = grid.sky.named(listed);
  EXPECT_THAT(direction_cosines(corner.direction, grid.observation.phase_centre),
              Pointwise(DoubleNear(1e-12), {0.5, -0.5, std::sqrt(0.5)}));
  EXPECT_EQ(corner.stokes_jy[0], 2);
  const Sky sphere = with({"sky/generator/healpix/nside=1"}).sky;
  ASSERT_EQ(sphere.size(), listed + 12);
  EXPECT_NEAR(sphere.named(listed).direction.dec_rad, std::asin(2.0 / 3), 1e-12);
}

TEST_F(OskarSettings, LeavesOneElementWithoutTheArrayPattern) {
  write("array.tm/station/feed_angle.txt", "10\n20\n");
  const StationLayout layout = station(with({"telescope/aperture_array/array_pattern/enable=false"}), 0);
  ASSERT_EQ(layout.elements.size(), 1U);
  EXPECT_EQ(layout.elements[0].position_m, Vector3{});
  EXPECT_DOUBLE_EQ(layout.elements[0].feed_angle_rad[1], 10 * degree);
}

TEST_F(OskarSettings, ReadsEveryFormOfLayout) {
  const auto offset_m = [&] { return itrf_to_enu(site, with().telescope.antennas.at(1).itrf_m); };
  const auto is_expected = Pointwise(DoubleNear(1e-6), {100.0, 0.0, 1.0});
  for (const std::string& text : untidy_forms("0,0,0\n100,0,1\n0,-200.5,0\n")) {
    write("array.tm/layout.txt", text);
    EXPECT_THAT(offset_m(), is_expected) << text;
  }
  write("array.tm/layout.txt", "The northern and eastern arms\n0 0 0 first\n100 0 1 second\n");
  EXPECT_THAT(offset_m(), is_expected);
  EXPECT_THAT(warnings.lines(), IsEmpty());
  write("array.tm/layout.txt", "east north up\n0 0\n100, 0 1 0 0 2 second\n");
  EXPECT_THAT(offset_m(), is_expected);
  EXPECT_NEAR(with().telescope.antennas[1].position_error_m[2], 2 * std::sin(site.latitude_rad), 1e-12);

  std::filesystem::remove(folder / "array.tm/layout.txt");
  const Geodetic place = to_geodetic(enu_to_itrf(site, {100, 0, 1}));
  write("array.tm/layout_wgs84.txt",
        fmt::format("116 -27\n{} {} {}\n", place.longitude_rad / degree, place.latitude_rad / degree, place.height_m));
  EXPECT_THAT(offset_m(), is_expected);
}

TEST_F(OskarSettings, TakesSubfoldersInOrderOrByTheMap) {
  write("array.tm/.ipynb_checkpoints/layout.txt", "0 0\n");
  write("array.tm/a10/layout.txt", "0 0\n1 1\n2 2\n");
  EXPECT_THAT(refusal([&] { with(); }), HasSubstr("has 2 subfolders for 3 stations"));
  write("array.tm/a2/Layout.txt", "0 0\n");
  EXPECT_EQ(with().telescope.antennas[1].name, "a2");
  EXPECT_EQ(station(with(), 0).elements.size(), 3U);
  write("array.tm/station_type_map.txt", "2\n2\n1\n");
  EXPECT_EQ(station(with(), 0).elements.size(), 2U);
  EXPECT_EQ(station(with(), 2).elements.size(), 1U);
  for (const char* name : {"a10", "a2", "station", "station_type_map.txt"})
    std::filesystem::remove_all(folder / "array.tm" / name);
  EXPECT_EQ(station(with(), 2).elements.at(0).position_m, Vector3{});
}

TEST_F(OskarSettings, NamesAFileThatIsFaultyOrNotSupported) {
  for (const auto& [name, text, message] : std::vector<std::array<std::string, 3>>{
           {"position.txt", "-27 116\n", "line 1: is not on the Earth's surface"},
           {"position.txt", "2.037 -0.468\n", "seems to be in radians"},
           {"position.txt", "# lat lon\n-27 16\n", "the heading has longitude in column 2"},
           {"position.txt", "# none\n", "has no rows"},
           {"layout.txt", "0 0\n1,5 2,5\n", "line 2: a comma may be a decimal one"},
           {"layout.txt", "0,0\n1,,2\n", "line 2, column 2 (north): is empty"},
           {"layout.txt", "0 0\n#DIV/0! 1\n", "line 2, column 1 (east)"},
           {"layout.txt", "0 0\n1 2 O.5\n", "line 2, column 3 (up)"},
           {"layout.txt", "North (m), East (m)\n0 0\n", "line 1: the heading has east in column 2"},
           {"layout.txt", "0 0 A\n1 2 B\n1 2 Total\n", "line 3: 'Total' sums up the table"},
           {"layout.txt", "0 0\n1 nan\n", "line 2, column 2 (north)"},
           {"layout.txt", "0 0\n5109243 2006797 -3239112\n", "belong in layout_ecef.txt"},
           {"station_type_map.txt", "0\n1\n0\n", "line 2: the type is 1"},
           {"cable_length_error.txt", "0\n1\n0\n", "cable errors of whole stations"},
           {"element_pattern_fit_x_0_100.bin", "", "only from files named"},
           {"station/HARP_100.h5", "", "HARP"},
           {"station/element_types.txt", "0\n0.5\n", "line 2: the type is 0.5"},
           {"station/permitted_beams.txt", "0 90\n", "permitted beam"},
           {"station/gain_model.h5", "", "gain tables of elements"},
           {"station/apodization.txt", "1\n", "has 1 rows; expected 2"},
           {"station/gain_phase.txt", "1 0\n1 0 0.1\n", "line 2: has a spread"},
           {"station/feed_angle.txt", "10 5\n", "tilted elements"}}) {
    EXPECT_THAT(refusal_with(name, text), AllOf(HasSubstr(name), HasSubstr(message)));
  }
  EXPECT_THAT(refusal_with("station/tile/notes.txt", ""), HasSubstr("tile: has no layout.txt"));
  std::filesystem::create_directory_symlink(".", folder / "array.tm/station/loop");
  EXPECT_THAT(refusal([&] { with(); }), HasSubstr("8 levels"));
}

TEST_F(OskarSettings, PassesOverWhatCannotChangeTheResult) {
  write("array.tm/README", "A small array\n");
  write("array.tm/station/element_pattern_fit_x_0_100.bin", "");
  EXPECT_EQ(with({"telescope/aperture_array/element_pattern/enable_numerical=false"}).beams.size(), 1U);
  EXPECT_EQ(with({"telescope/station_type=Isotropic"}).beams.size(), 1U);
}

}  // namespace
}  // namespace fringekit::test
