#include "fringekit/io/quantities.hpp"

#include "cli/console.hpp"
#include "cli/shared_flags.hpp"
#include "io/scratch.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;

TEST(Quantities, AnAngleNeedsItsUnit) {
  for (const char* text : {"90arcsec", "90 asec", "1.5arcmin", "1.5AMIN", "0.025deg", "9e4mas", "9e7uas", "9e7\u00B5as",
                           "4.363323129986e-4rad"}) {
    EXPECT_NEAR(parse_angle("--scale", text), pi / 7200, 1e-15) << text;
  }
  for (const char* text : {"2", "", "arcsec", "0arcsec", "-2arcsec", "infdeg", "nandeg", "2,5arcsec", "2parsec"}) {
    EXPECT_THAT(refusal([&] { parse_angle("--scale", text); }), HasSubstr("--scale is '")) << text;
  }
}

TEST(Quantities, EveryNumberMayHaveAPlusSign) {
  EXPECT_EQ(detail::parse_finite("", "+0.5"), 0.5);
  EXPECT_EQ(parse_angle("", "+0.5rad"), 0.5);
  EXPECT_EQ(parse_bytes("", "+0.5KiB"), 512);
  EXPECT_EQ(cli::parse_whole("", "+3", 0, 9), 3);
  EXPECT_EQ(parse_band("", "+1MHz:+2MHz").most, 2e6);
  for (const char* text : {"+-1", "++1", "+", "+inf", "1Jy"}) {
    EXPECT_THAT(refusal([&] { detail::parse_finite("--min-flux", text); }), HasSubstr("--min-flux is '")) << text;
  }
}

TEST(Quantities, SizesAreBinaryOrDecimalAsNamed) {
  EXPECT_EQ(parse_bytes("", "2GiB"), 2147483648);
  EXPECT_EQ(parse_bytes("", "1.5 gb"), 1500000000);
  EXPECT_EQ(parse_bytes("", "32M"), 33554432);
  EXPECT_EQ(parse_bytes("", "4096"), 4096);
  for (const char* text : {"0", "-1GiB", "lots", "1e30GiB", "2GiBs"}) {
    EXPECT_THAT(refusal([&] { parse_bytes("--max-memory", text); }), HasSubstr("--max-memory is '")) << text;
  }
  EXPECT_EQ(cli::format_bytes(999), "999 B");
  EXPECT_EQ(cli::format_bytes(3 << 19), "1.5 MiB");
}

TEST(Progress, ATerminalGetsABarAndTheTimeLeft) {
  cli::ProgressText progress("imaging", true);
  EXPECT_EQ(progress.at(0.2, 60), "\r\033[Kimaging [######........................] 20%, 4 min left");
  EXPECT_EQ(progress.at(0.21, 60.01), std::nullopt);
}

TEST(Progress, ALogGetsNothingOfAShortRunAndLittleOfALongOne) {
  cli::ProgressText progress("simulating", false);
  EXPECT_EQ(progress.at(0.1, 5), std::nullopt);
  EXPECT_EQ(progress.at(0.25, 10), "fringekit: simulating: 25%, 30 s left\n");
  int lines = 0;
  for (int second = 11; second < 3600; ++second) lines += progress.at(second / 3600.0, second).has_value();
  EXPECT_THAT(lines, testing::AllOf(testing::Gt(6), testing::Lt(20)));
}

}  // namespace
}  // namespace fringekit::test
