#include <algorithm>
#include <chrono>
#include <csignal>
#include <nlohmann/json.hpp>
#include <thread>

#include "cli/fixture.hpp"
#include "cli/process.hpp"
#include "fringekit/io/visibilities.hpp"

namespace fringekit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Program : public ObservationTest {
 protected:
  Outcome run(const std::string& arguments) const { return Process(folder, arguments).wait(); }

  Outcome succeed(const std::string& arguments) const {
    Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.err;
    return outcome;
  }

  /// Each gives status 2 and its message, and changes no file.
  void expect_refused(const std::string& command, const Refusals& refusals) const {
    const std::ptrdiff_t files = files_in_folder();
    for (const auto& [arguments, message] : refusals) {
      SCOPED_TRACE(arguments);
      const Outcome outcome = run(command + arguments);
      EXPECT_EQ(outcome.status, 2);
      EXPECT_THAT(outcome.err, AllOf(HasSubstr("fringekit: error: "), HasSubstr(message)));
      EXPECT_EQ(outcome.out, "");
      EXPECT_EQ(files_in_folder(), files);
    }
  }

  nlohmann::json info(const std::string& path) const {
    return nlohmann::json::parse(succeed("info --json " + path).out);
  }

  std::vector<std::complex<double>> visibilities(const std::string& name) const {
    const auto source = std::move(open_visibilities(folder / name).parts.at(0));
    VisibilityBlock<double> block;
    source->read({0, source->header().rows, 0, std::ssize(source->header().frequency_hz)}, block);
    return block.vis;
  }
};

TEST_F(Program, PrintsItsVersionAndHelp) {
  EXPECT_THAT(succeed("--version").out, AllOf(StartsWith("fringekit "), HasSubstr("Kokkos "), HasSubstr("back end ")));
  EXPECT_THAT(succeed("--help").out, HasSubstr("simulate"));
  EXPECT_THAT(succeed("image --help").out, HasSubstr("--scale"));
}

TEST_F(Program, NamesAMistypedCommandOrFlag) {
  expect_refused("", {{"", "expected a command"},
                      {"simulte run.toml", "did you mean 'simulate'?"},
                      {"simulate run.toml --quietly", "unexpected argument '--quietly'; see"},
                      {"simulate", "config is required"},
                      {"simulate run.toml --dryrun", "did you mean '--dry-run'?"},
                      {"image v.uvh5 --size 8 --scale 1deg --ouptut=a.fits", "did you mean '--output'?"},
                      {"image v.uvh5 --size 8", "--output is required"}});
}

TEST_F(Program, SimulatesIntoAFileNamedAfterTheConfiguration) {
  const Outcome outcome = succeed("simulate run.toml");
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("fringekit: wrote run.uvh5: 30 rows of 3 channels from 1 source"));
  const auto vis = visibilities("run.uvh5");
  ASSERT_EQ(vis.size(), 30U * 3 * 4);
  for (std::size_t k = 0; k < vis.size(); ++k) EXPECT_LT(std::abs(vis[k] - (k % 4 % 3 == 0 ? 2.0 : 0.0)), 1e-5) << k;
  EXPECT_THAT(open_visibilities(folder / "run.uvh5").parts.at(0)->header().history, HasSubstr("observation.times = 5"));
  EXPECT_EQ(files_in_folder(), input_files + 1);
}

TEST_F(Program, FlagsOverrideTheConfiguration) {
  succeed("simulate --set run.precision=double --set observation.times=2 run.toml --output a.uvh5");
  EXPECT_EQ(info("a.uvh5")["precision"], "double");
  EXPECT_EQ(info("a.uvh5")["rows"], 12);
  succeed("simulate run.toml --set run.precision=double --precision single --output b.uvh5");
  EXPECT_EQ(info("b.uvh5")["precision"], "single");
}

TEST_F(Program, FindsAssignedPathsBesideTheConfigurationOrHere) {
  write("sub/run.toml", replaced(small_configuration, "dishes.txt", "../dishes.txt"));
  EXPECT_THAT(succeed("simulate sub/run.toml --dry-run --set sky.files=field.txt").out, HasSubstr("1 source"));
  write("sub/field.txt", "Format = Ra, Dec, I\n0, 0, 1\n1, 0, 1\n");
  EXPECT_THAT(succeed("simulate sub/run.toml --dry-run").out, HasSubstr("2 sources"));
  expect_refused("simulate sub/run.toml ", {{"--set sky.files=field.txt", "give its whole path"}});
}

TEST_F(Program, ADryRunDescribesTheRunAndWritesNothing) {
  EXPECT_THAT(succeed("simulate run.toml --dry-run").out,
              AllOf(HasSubstr("4 antennas"), HasSubstr("1 above the horizon"), HasSubstr("30 rows, 2.81 KiB")));
  EXPECT_EQ(files_in_folder(), input_files);
}

TEST_F(Program, SaysOnceThatNothingIsAboveTheHorizon) {
  const std::string err = succeed("simulate run.toml --set telescope.latitude_deg=70").err;
  const std::string warning = "warning: no source is above the horizon";
  EXPECT_THAT(err, HasSubstr(warning));
  EXPECT_EQ(err.find(warning), err.rfind(warning));
  EXPECT_THAT(err, HasSubstr("from 1 source (0 above the horizon)"));
}

TEST_F(Program, RefusesASimulationThatCannotFinish) {
  write("bad.txt", "Format = Ra, Dec, I\n0, 0, nan\n");
  const Refusals refusals{{"--output absent/a.uvh5", "absent/a.uvh5: cannot be written"},
                          {"--output a.uvfits", "must end in .uvh5"},
                          {"--precision half", "--precision is 'half'"},
                          {"--max-memory 100B", "memory limit"},
                          {"--set observation.first_frequency_hz=-1", "above 0"},
                          {"--set observation.times=1000000 --set observation.channels=1000000", "its disk has"},
                          {"--set sky.files=bad.txt", "bad.txt, line 2, column 3"}};
  expect_refused("simulate run.toml ", refusals);
  expect_refused("simulate run.toml --dry-run ", refusals);
}

TEST_F(Program, ReplacesAnOutputOnlyWhenToldAndAnInputNever) {
  write("run.uvh5", "precious");
  std::filesystem::create_symlink("field.txt", folder / "link.uvh5");
  expect_refused("simulate run.toml ", {{"", "use --overwrite"},
                                        {"--overwrite --set observation.times=0", "times is 0"},
                                        {"--overwrite --output ./run.toml", "would replace the input run.toml"},
                                        {"--overwrite --output link.uvh5", "would replace the input field.txt"}});
  EXPECT_EQ(bytes_of(folder / "run.uvh5"), "precious");
  succeed("simulate run.toml --overwrite");
  EXPECT_EQ(info("run.uvh5")["rows"], 30);
}

TEST_F(Program, ASignalLeavesTheOldOutputAndWhatWasComputed) {
  std::string sky = "Format = Ra, Dec, I\n";
  for (int k = 0; k < 20000; ++k) sky += "150deg, -45deg, 1\n";
  write("field.txt", sky);
  write("run.uvh5", "precious");
  const std::filesystem::path unfinished = folder / "run.uvh5.partial";
  for (const int signal : {SIGINT, SIGTERM}) {
    Process process(folder,
                    "simulate run.toml --overwrite --set observation.times=1000 --set observation.channels=500");
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (!exists(unfinished / "unfinished")) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    process.send(signal);
    EXPECT_THAT(process.wait().err, HasSubstr(signal == SIGINT ? "stopped by SIGINT" : "stopped by SIGTERM"));
    EXPECT_THAT(bytes_of(unfinished / "journal"), HasSubstr("block 0 "));
    remove_all(unfinished);
    EXPECT_EQ(bytes_of(folder / "run.uvh5"), "precious");
  }
}

TEST_F(Program, ImagesWhatItSimulated) {
  succeed("simulate run.toml");
  const std::string command = "image run.uvh5 --size 64 --output a.fits ";
  const std::string err = succeed(command + "--scale 15arcsec --png a.png --weight natural").err;
  EXPECT_NEAR(std::stod(err.substr(err.find("peak ") + 5)), 2, 0.1);
  EXPECT_THAT(bytes_of(folder / "a.fits"), AllOf(HasSubstr("BITPIX  =                  -32"), HasSubstr("-0.0041666")));
  EXPECT_THAT(bytes_of(folder / "a.png"), StartsWith("\x89PNG"));

  EXPECT_THAT(succeed(command + "--scale 2arcmin --precision double --overwrite").err, HasSubstr("off the uv grid"));
  EXPECT_THAT(bytes_of(folder / "a.fits"), HasSubstr("BITPIX  =                  -64"));
}

TEST_F(Program, RefusesAnImageThatCannotBeMade) {
  succeed("simulate run.toml");
  write("old.png", "precious");
  const std::string good = "run.uvh5 --size 64 --scale 15arcsec ";
  expect_refused("image ", {{"run.uvh5 --size 63 --scale 1arcsec --output a.fits", "--size is '63'"},
                            {"run.uvh5 --size 64 --scale 2 --output a.fits", "--scale is '2'"},
                            {"run.uvh5 --size 64 --scale 2deg --output a.fits", "horizon"},
                            {"field.txt --size 64 --scale 1arcsec --output a.fits", "not an HDF5 file"},
                            {"run.uvh5 --size 2000000 --scale 1mas --output a.fits", "this machine can spare"},
                            {good + "--output a.fits --weight robust", "natural, uniform or briggs"},
                            {good + "--output a.fits --weight uniform --robust 1", "only to --weight briggs"},
                            {good + "--output a.fits --robust nan", "--robust is 'nan'"},
                            {good + "--output a.fits --uv-range 5k:100", "--uv-range is '5k:100'"},
                            {good + "--output a.fits --band 1:2", "with its unit"},
                            {good + "--output a.fits --stokes XX", "letters of IQUV"},
                            {good + "--output a.fits --tolerance 1e-7", "--precision double"},
                            {good + "--output a.fits --tolerance 1e-3 --w-projection", "cannot promise"},
                            {good + "--output a.fits --field 3", "--field is '3'"},
                            {good + "--output a.fits --window 3", "--window is '3'"},
                            {good + "--output a.fits --psf ./a.fits", "both the image and the PSF"},
                            {good + "--output a.fits --max-memory 1KiB", "memory"},
                            {good + "--output a.fits --png old.png", "old.png: already exists"},
                            {good + "--output a.png", "must end in .fits"},
                            {good + "--output run.uvh5 --overwrite", "would replace the input"}});
}

TEST_F(Program, DescribesEachKindOfFile) {
  write("two.txt",
        "Format = Name, Ra, Dec, I, MajorAxis, MinorAxis, Type\na, 0, 0, 1\ncaf\xE9, -01:00:00, 0, 3, 60, 10, "
        "GAUSSIAN\n");
  nlohmann::json sky = info("two.txt");
  EXPECT_EQ(sky["kind"], "sky");
  EXPECT_EQ(sky["sources"], 2);
  EXPECT_EQ(sky["gaussians"], 1);
  EXPECT_EQ(sky["position_angle_from"], "phase_centre");
  EXPECT_NEAR(sky["brightest_ra_deg"].get<double>(), 345, 1e-9);

  nlohmann::json telescope = info("dishes.txt");
  EXPECT_EQ(telescope["kind"], "telescope");
  EXPECT_EQ(telescope["antennas"], 4);
  EXPECT_THAT(succeed("info dishes.txt").out, HasSubstr("150 to 500"));
  EXPECT_EQ(info(FRINGEKIT_BEAM_CUBE)["kind"], "beam");

  succeed("simulate run.toml --set observation.autocorrelations=true");
  nlohmann::json vis = info("run.uvh5");
  EXPECT_EQ(vis["kind"], "visibilities");
  EXPECT_EQ(vis["rows"], 50);
  EXPECT_EQ(vis["autocorrelation_rows"], 20);
  EXPECT_EQ(vis["channels"], 3);
  EXPECT_EQ(vis["correlations"], 4);
  EXPECT_THAT(vis["first_time_utc"].get<std::string>(), StartsWith("2024-03-01T20:05:00"));

  write("notes.txt", "Nothing of use\n");
  expect_refused("info --json ", {{"absent", "absent: cannot be read"},
                                  {".", "has no position.txt"},
                                  {"run.toml", "--dry-run"},
                                  {"notes.txt", "read as a layout"}});
}

}  // namespace
}  // namespace fringekit::test
