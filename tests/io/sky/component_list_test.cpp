#include "fringekit/io/sky.hpp"

#include <algorithm>

#include "io/text/fixture.hpp"

namespace fringekit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* wsclean_format =
    "Format = "
    "Name,Type,Ra,Dec,I,SpectralIndex,LogarithmicSI,ReferenceFrequency='1e9',MajorAxis,MinorAxis,Orientation\n";

class SkyFile : public TextTest {
 protected:
  Sky read(const std::string& text) const { return read_sky(write("sky.txt", text)); }
  Source only_source(const std::string& text) const {
    const Sky sky = read(text);
    EXPECT_EQ(sky.sources.size(), 1U) << text;
    return sky.sources.at(0);
  }
  Source wsclean_row(const std::string& row) const { return only_source(wsclean_format + row); }
};

auto values_of(const Source& s) {
  return std::tuple(s.name, s.direction.ra_rad, s.direction.dec_rad, s.stokes_jy, s.reference_frequency_hz, s.spectrum,
                    s.spectral_terms, s.shape.major_rad, s.shape.minor_rad, s.shape.position_angle_rad,
                    s.shape.north_at_source);
}

TEST_F(SkyFile, ReadsEveryColumnOfWSClean) {
  const Source source = wsclean_row("a,GAUSSIAN,06:30:00,-45.15.00,-0.5,[-1,0.4],false,1.4e9,60,10,30");
  EXPECT_EQ(source.name, "a");
  EXPECT_DOUBLE_EQ(source.direction.ra_rad, 97.5 * degree);
  EXPECT_DOUBLE_EQ(source.direction.dec_rad, -45.25 * degree);
  EXPECT_THAT(source.stokes_jy, ElementsAre(-0.5, 0, 0, 0));
  EXPECT_THAT(source.spectral_terms, ElementsAre(-1, 0.4));
  EXPECT_EQ(source.spectrum, SpectrumKind::ordinary);
  EXPECT_EQ(source.reference_frequency_hz, 1.4e9);
  EXPECT_DOUBLE_EQ(source.shape.major_rad, 60 * arcsecond);
  EXPECT_DOUBLE_EQ(source.shape.minor_rad, 10 * arcsecond);
  EXPECT_DOUBLE_EQ(source.shape.position_angle_rad, 30 * degree);
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(SkyFile, ReadsAnglesInEveryForm) {
  for (const auto& [text, deg] : {std::pair{"-00.30.00.0", -0.5},
                                  {"39.35.08", 39.585556},
                                  {"+031.30.00", 31.5},
                                  {"-65 45 09", -65.7525},
                                  {"-65:45:09", -65.7525},
                                  {"-65d45m09s", -65.7525},
                                  {"-12.5deg", -12.5},
                                  {"0.5", 28.647890},
                                  {"0.5rad", 28.647890}}) {
    EXPECT_NEAR(wsclean_row(std::string("a,POINT,0,") + text + ",1").direction.dec_rad / degree, deg, 1e-6) << text;
  }
  for (const auto& [text, deg] : {std::pair{"-00:06:03.845", 358.483979},
                                  {"19h39m25.0s", 294.854167},
                                  {"294.51.15.0", 294.854167},
                                  {"294.5DEG", 294.5}}) {
    const double ra_deg = wsclean_row(std::string("a,POINT,") + text + ",0,1").direction.ra_rad / degree;
    EXPECT_NEAR(std::remainder(ra_deg - deg, 360), 0, 1e-6) << text;
  }
}

TEST_F(SkyFile, KeepsTheSignOfAnAngleInThreeColumns) {
  const Sky sky = read("format = RaH RaM RaS DecD DecM DecS I\n4 8 24 -65 45 09 1\n0 0 0 -00 30 00 1\n");
  ASSERT_EQ(sky.sources.size(), 2U);
  EXPECT_NEAR(sky.sources[0].direction.ra_rad / degree, 62.1, 1e-12);
  EXPECT_NEAR(sky.sources[0].direction.dec_rad / degree, -65.7525, 1e-12);
  EXPECT_NEAR(sky.sources[1].direction.dec_rad / degree, -0.5, 1e-12);
}

TEST_F(SkyFile, TakesEmptyBracketsAsFlatAndBooleansInAnyCase) {
  EXPECT_THAT(wsclean_row("a,POINT,0,0,1,[],false").spectral_terms, IsEmpty());
  EXPECT_EQ(wsclean_row("a,point,0,0,1,[1],False").spectrum, SpectrumKind::ordinary);
  EXPECT_EQ(wsclean_row("a,Point,0,0,1,[1],TRUE").spectrum, SpectrumKind::logarithmic);
}

TEST_F(SkyFile, FillsAShortRowFromTheHeaderAndSkipsPatches) {
  const Source source = only_source(
      "# (Name, Type, Patch, Ra, Dec, I, Q, ReferenceFrequency='6e7', SpectralIndex='[-0.7, 0.1]') = format\n"
      ", , p, 00:02:14, +31.39.42\n"
      "a, POINT, p, 00:02:14, +31.39.42, 4.5\n");
  EXPECT_THAT(source.stokes_jy, ElementsAre(4.5, 0, 0, 0));
  EXPECT_EQ(source.reference_frequency_hz, 6e7);
  EXPECT_THAT(source.spectral_terms, ElementsAre(-0.7, 0.1));
  EXPECT_EQ(source.spectrum, SpectrumKind::logarithmic);
}

TEST_F(SkyFile, WarnsOnceOfAnUnknownColumnAndNeverOfAComment) {
  const Sky sky =
      read("# information = none\nFormat = Ra, Dec, Colour, I\n# more information\n0, 0, red, 2\n0, 1, red, 3");
  ASSERT_EQ(sky.sources.size(), 2U);
  EXPECT_EQ(sky.sources[1].stokes_jy[0], 3);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("line 2: unknown columns are ignored: 'Colour'")));
}

TEST_F(SkyFile, KnowsAColumnWhoseWordsAreApart) {
  const Source source = only_source("Format = RA, DEC, I, Spectral Index, Reference-Frequency\n0, 0, 1, -0.7, 1e8\n");
  EXPECT_THAT(source.spectral_terms, ElementsAre(-0.7));
  EXPECT_EQ(source.reference_frequency_hz, 1e8);
}

TEST_F(SkyFile, TakesTheSkaColumnsForAShape) {
  const Source source =
      only_source("# (ra_deg,dec_deg,a_arcsec,b_arcsec,pa_deg,i_pol_jy) = format\n22.5,-2.5,200,20,2,7\n");
  EXPECT_DOUBLE_EQ(source.direction.ra_rad, 22.5 * degree);
  EXPECT_DOUBLE_EQ(source.shape.major_rad, 200 * arcsecond);
  EXPECT_DOUBLE_EQ(source.shape.minor_rad, 20 * arcsecond);
  EXPECT_DOUBLE_EQ(source.shape.position_angle_rad, 2 * degree);
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(SkyFile, TellsWhereAPositionAngleRunsFrom) {
  const auto from_source = [&](const std::string& columns, const std::string& values) {
    return only_source("Format = I, MajorAxis, MinorAxis, " + columns + "\n1, 60, 10, " + values).shape.north_at_source;
  };
  EXPECT_FALSE(from_source("Ra, Dec, Orientation", "0, 0, 30"));
  EXPECT_TRUE(from_source("Ra, Dec, Orientation, OrientationIsAbsolute", "0, 0, 30, true"));
  EXPECT_TRUE(from_source("RaD, DecD, Orientation", "0, 0, 30"));
  EXPECT_TRUE(from_source("Ra, Dec, PositionAngle", "0, 0, 30"));
}

TEST_F(SkyFile, WarnsOfAPointWithASize) {
  EXPECT_EQ(wsclean_row("a,POINT,0,0,1,[],true,,60,10,0").shape.major_rad, 0);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("line 2: a size is ignored")));
}

TEST_F(SkyFile, NamesTheLineAndColumnOfABadField) {
  for (const auto& [row, message] : Refusals{
           {"a,POINT,0,0,1,[0.1,False],1e9", "column 6 (SpectralIndex): 'False' is not a finite number"},
           {"a,POINT,0,0,1,[0.1", "column 6 (SpectralIndex): '[0.1' does not end with ']'"},
           {"a,POINT,0,0,nan", "column 5 (I): 'nan' is not a finite number"},
           {"a,POINT,0,0,1e999", "column 5 (I): '1e999' is not a finite number"},
           {"a,POINT,0,0,#N/A", "column 5 (I): '#N/A' is not a finite number"},
           {"a;POINT;0;0;1,5", "column 5 (I): '1,5' is not a finite number; use a decimal point"},
           {"a,POINT,0,0", "column 5 (I): has no value"},
           {"a,POINT,1:61:00,0,1", "column 3 (Ra): '1:61:00' is not a right ascension"},
           {"a,POINT,0,-63.7,1", "column 4 (Dec): the declination '-63.7' is beyond 90 degrees; a bare number is in"},
           {"a,SHAPELET,0,0,1", "column 2 (Type): components of type 'SHAPELET' are not modelled"},
           {"a,POINT,0,0,1,[1],maybe", "column 7 (LogarithmicSI): 'maybe' is neither true nor false"},
           {"a,POINT,0,0,1,[1],true,0", "column 6 (SpectralIndex): needs a ReferenceFrequency above 0"},
           {"a,GAUSSIAN,0,0,1,[],true,,-5,1,0", "column 9 (MajorAxis): '-5' is negative"}}) {
    EXPECT_THAT(refusal([&, &bad = row] { read(wsclean_format + ("\n" + bad)); }),
                HasSubstr("sky.txt, line 3, " + message));
  }
}

TEST_F(SkyFile, RefusesWhatItWouldMisread) {
  for (const auto& [text, message] :
       Refusals{{"", "is not a sky in a known format"},
                {"20 -30 1 0 0 0 1e8 -0.7 0 0\n", "is not a sky in a known format"},
                {"1, 1, 1\nFormat = Ra, Dec, I\n", "line 1: a row comes before the format line"},
                {"Format = Ra, Dec, I\n#N/A, 0, 1\n", "line 2, column 1 (Ra)"},
                {"Format = Ra, Dec\n", "line 1: the format line must name a column I"},
                {"Format = Ra, Dec, I, StokesI\n", "columns 3 (I) and 4 (StokesI) hold the same thing"},
                {"Format = Ra, Dec, I\n0, 0, 1, 5\n", "line 2: the row has 4 fields"},
                {"Format = Ra, Dec, I, RefType\n0, 0, 1, GALACTIC\n", "positions in 'GALACTIC' are not supported"},
                {"Format = Ra, Dec, I, RotationMeasure\n0, 0, 1, 12\n", "this quantity is not modelled"},
                {std::string("F\0o\0r\0", 6), "binary or UTF-16"},
                {std::string(70000, 'x'), "longer than the limit"}}) {
    EXPECT_THAT(refusal([&, &file = text] { read(file); }), HasSubstr(message));
  }
  EXPECT_THAT(refusal([&] { read_sky(folder / "absent.txt"); }), HasSubstr("absent.txt: cannot be read"));
  EXPECT_THAT(refusal([&] { read_sky(folder); }), HasSubstr("is a folder"));
}

TEST_F(SkyFile, ReadsAnUntidyFileAsTheCleanOne) {
  const std::string clean = wsclean_format + std::string(
                                                 "a,POINT,19:39:25.0,-63.42.45.6,13.5,[7.7,-11.3],false,,,,\n"
                                                 "b,GAUSSIAN,19:40:00,-00.30.00,2e-3,[],true,8e8,60,10,30\n");
  const Sky expected = read(clean);
  ASSERT_EQ(expected.sources.size(), 2U);
  for (const std::string& text : untidy_forms(clean)) {
    SCOPED_TRACE(text);
    const Sky sky = read(text);
    ASSERT_EQ(sky.sources.size(), 2U);
    for (const int k : {0, 1}) EXPECT_EQ(values_of(sky.sources[k]), values_of(expected.sources[k]));
  }
}

using PublicSkies = PublicDataTest;

TEST_F(PublicSkies, HaveTheirPublishedCounts) {
  for (const auto& [name, sources, gaussians] : {std::tuple{"1934-collapsed-uhf-cat.txt", 7830, 0},
                                                 {"sector_1-sources-pb.txt", 7751, 2589},
                                                 {"no_patches.sky", 1210, 156},
                                                 {"oskar-example-named.txt", 3, 2},
                                                 {"ska-skymodel.lsm", 3, 2}}) {
    const Sky sky = read_sky(root / "sky" / name);
    EXPECT_EQ(std::ssize(sky.sources), sources) << name;
    EXPECT_EQ(std::ranges::count_if(sky.sources, [](const Source& s) { return s.shape.major_rad > 0; }), gaussians)
        << name;
  }
  EXPECT_EQ(read_sky(root / "sky/tNDPPP-generic-skymodel.txt").sources.size(), 13U);
  EXPECT_EQ(read_sky(root / "sky/makesourcedb_sky_model_example.csv").sources.size(), 73U);
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(PublicSkies, TheMalformedOneIsRefusedAtItsFirstBadRow) {
  EXPECT_THAT(refusal([&] { read_sky(root / "sky/0407-collapsed-uhf-cat.txt"); }),
              HasSubstr("line 3, column 6 (SpectralIndex): 'False'"));
}

}  // namespace
}  // namespace fringekit::test
