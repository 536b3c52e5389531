// The lists of WSClean and makesourcedb.

#include <algorithm>

#include "io/sky/fixture.hpp"

namespace fringekit::test {
namespace {

constexpr const char* wsclean_format =
    "Format = "
    "Name,Type,Ra,Dec,I,SpectralIndex,LogarithmicSI,ReferenceFrequency='1e9',MajorAxis,MinorAxis,Orientation\n";

class ComponentList : public SkyTest {
 protected:
  Source wsclean_row(const std::string& row) const { return only_source(wsclean_format + row); }
};

TEST_F(ComponentList, ReadsEveryColumnOfWSClean) {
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

TEST_F(ComponentList, ReadsAnglesInEveryForm) {
  for (const auto& [text, deg] : {std::pair{"-00.30.00.0", -0.5},
                                  {"39.35.08", 39.585556},
                                  {"+031.30.00", 31.5},
                                  {"-65 45 09", -65.7525},
                                  {"-65:45:09", -65.7525},
                                  {"-65d45m09s", -65.7525},
                                  {"-12.5deg", -12.5},
                                  {"41.24.07.10543e-12", 41.4},
                                  {"-45d30m", -45.5},
                                  {"-45d", -45.0},
                                  {"90arcmin", 1.5},
                                  {"0.5", 28.647890},
                                  {"0.5rad", 28.647890}}) {
    EXPECT_NEAR(wsclean_row(std::string("a,POINT,0,") + text + ",1").direction.dec_rad / degree, deg, 1e-6) << text;
  }
  for (const auto& [text, deg] : {std::pair{"-00:06:03.845", 358.483979},
                                  {"19h39m25.0s", 294.854167},
                                  {"294.51.15.0", 294.854167},
                                  {"10:30", 157.5},
                                  {"10h30m", 157.5},
                                  {"10.5h", 157.5},
                                  {"1:00:3.5e-11", 15.0},
                                  {"294.5DEG", 294.5}}) {
    const double ra_deg = wsclean_row(std::string("a,POINT,") + text + ",0,1").direction.ra_rad / degree;
    EXPECT_NEAR(std::remainder(ra_deg - deg, 360), 0, 1e-6) << text;
  }
}

TEST_F(ComponentList, KeepsTheSignOfAnAngleInThreeColumns) {
  const Sky sky = read("format = RaH RaM RaS DecD DecM DecS I\n4 8 24 -65 45 09 1\n0 0 0 -00 30 00 1\n");
  ASSERT_EQ(sky.sources.size(), 2U);
  EXPECT_NEAR(sky.sources[0].direction.ra_rad / degree, 62.1, 1e-12);
  EXPECT_NEAR(sky.sources[0].direction.dec_rad / degree, -65.7525, 1e-12);
  EXPECT_NEAR(sky.sources[1].direction.dec_rad / degree, -0.5, 1e-12);
}

TEST_F(ComponentList, TakesEmptyBracketsAsFlatAndBooleansInAnyCase) {
  EXPECT_THAT(wsclean_row("a,POINT,0,0,1,[],false").spectral_terms, IsEmpty());
  EXPECT_EQ(wsclean_row("a,point,0,0,1,[1],False").spectrum, SpectrumKind::ordinary);
  EXPECT_EQ(wsclean_row("a,Point,0,0,1,[1],TRUE").spectrum, SpectrumKind::logarithmic);
}

TEST_F(ComponentList, FillsAShortRowFromTheHeaderAndSkipsPatches) {
  const Source source = only_source(
      "# (Name, Type, Patch, Ra, Dec, I, Q, ReferenceFrequency='6e7', SpectralIndex='[-0.7, 0.1]') = format\n"
      ", , p, 00:02:14, +31.39.42\n"
      "a, POINT, p, 00:02:14, +31.39.42, 4.5\n");
  EXPECT_EQ(source.patch, "p");
  EXPECT_THAT(source.stokes_jy, ElementsAre(4.5, 0, 0, 0));
  EXPECT_EQ(source.reference_frequency_hz, 6e7);
  EXPECT_THAT(source.spectral_terms, ElementsAre(-0.7, 0.1));
  EXPECT_EQ(source.spectrum, SpectrumKind::logarithmic);
}

TEST_F(ComponentList, TakesFixedValuesAndDp3sDefaultFormat) {
  const Sky expected = read("Format = Name, Type, Ra, Dec, I, Q\na, POINT, 10:00:00, -45.00.00, 2, 0.5\n");
  expect_alike(read("Format = Name, Type=fixed'POINT', Q=FIXED'0.5', Ra, Dec, I\na, 10:00:00, -45.00.00, 2\n"),
               expected);
  expect_alike(read("a, POINT, 10:00:00, -45.00.00, 2, 0.5\n"), expected);
}

TEST_F(ComponentList, KnowsAPatchRowInEveryForm) {
  for (const char* row : {", p, POINT, , ,", ", p", ", p, , 10:00:00, -45.00.00, 9", " , , p, 10:00:00, -45.00.00"}) {
    const std::string text = std::string("Format = Name, Patch, Type, Ra, Dec, I\n") + row + "\na, p, POINT, 0, 0, 2\n";
    EXPECT_EQ(only_source(text).stokes_jy[0], 2);
  }
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(ComponentList, TakesLsmtoolsFillersForEmptyCells) {
  const Source source = only_source(
      "FORMAT = Name, Type, Ra, Dec, I, Q, U, RotationMeasure, PolarizedFraction, PolarizationAngle, "
      "ReferenceWavelength, IShapelet, Category, ReferenceFrequency, SpectralIndex='[]'\n"
      "a, POINT, 0:00:00, 0.00.00, 2, 0.5, 0.0, 0.0, 0.0, 0.0, N/A, N/A, 2, 0.0, [0.0]\n");
  expect_flux(source, 1e8, {2, 0.5, 0, 0});
}

TEST_F(ComponentList, FollowsTheDialectOfItsNamesOrOfTheOptions) {
  const auto source_of = [&](const std::string& start, std::optional<SkyDialect> dialect) {
    SkyOptions options;
    options.dialect = dialect;
    const std::string text = "Format = " + start + ", Ra, Dec, I, V, ReferenceFrequency, SpectralIndex, " +
                             "RotationMeasure, PolarizedFraction, PolarizationAngle\n1, 0, 0, 4, 2, 1e8, -1, 0, 0.5, 1";
    return read_skies({write("sky.txt", text)}, options).sources.at(0);
  };
  const StokesFlux of_dp3{2, std::cos(2.0), std::sin(2.0), 2};
  const StokesFlux of_oskar{2, std::cos(2 * degree), std::sin(2 * degree), 1};
  expect_flux(source_of("Name", {}), 2e8, of_dp3);
  expect_flux(source_of("Name", SkyDialect::oskar), 2e8, of_oskar);
  expect_flux(source_of("component_id", {}), 2e8, of_oskar);
  expect_flux(source_of("dummy", {}), 2e8, of_oskar);
  expect_flux(source_of("dummy", SkyDialect::makesourcedb), 2e8, of_dp3);
}

TEST_F(ComponentList, WarnsOnceOfAnUnknownColumnAndNeverOfAComment) {
  const Sky sky =
      read("# information = none\nFormat = Ra, Dec, Colour, I\n# more information\n0, 0, red, 2\n0, 1, red, 3");
  ASSERT_EQ(sky.sources.size(), 2U);
  EXPECT_EQ(sky.sources[1].stokes_jy[0], 3);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("line 2: unknown columns are ignored: 'Colour'")));
}

TEST_F(ComponentList, DoesNotTakeAParentForAPositionAngle) {
  EXPECT_EQ(only_source("Format = Ra, Dec, I, Maj, Min, parent_id\n0, 0, 1, 60, 10, 7\n").shape.position_angle_rad, 0);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("unknown columns are ignored: 'parent_id'")));
}

TEST_F(ComponentList, KnowsAColumnWhoseWordsAreApart) {
  const Source source = only_source("Format = RA, DEC, I, Spectral Index, Reference-Frequency\n0, 0, 1, -0.7, 1e8\n");
  EXPECT_THAT(source.spectral_terms, ElementsAre(-0.7));
  EXPECT_EQ(source.reference_frequency_hz, 1e8);
}

TEST_F(ComponentList, TakesTheSkaColumnsForAShape) {
  const Source source =
      only_source("# (ra_deg,dec_deg,a_arcsec,b_arcsec,pa_deg,i_pol_jy) = format\n22.5,-2.5,200,20,2,7\n");
  EXPECT_DOUBLE_EQ(source.direction.ra_rad, 22.5 * degree);
  EXPECT_DOUBLE_EQ(source.shape.major_rad, 200 * arcsecond);
  EXPECT_DOUBLE_EQ(source.shape.minor_rad, 20 * arcsecond);
  EXPECT_DOUBLE_EQ(source.shape.position_angle_rad, 2 * degree);
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(ComponentList, TellsWhereAPositionAngleRunsFrom) {
  const auto from_source = [&](const std::string& columns, const std::string& values) {
    return only_source("Format = I, MajorAxis, MinorAxis, " + columns + "\n1, 60, 10, " + values).shape.north_at_source;
  };
  EXPECT_FALSE(from_source("Ra, Dec, Orientation", "0, 0, 30"));
  EXPECT_TRUE(from_source("Ra, Dec, Orientation, OrientationIsAbsolute", "0, 0, 30, true"));
  EXPECT_TRUE(from_source("RaD, DecD, Orientation", "0, 0, 30"));
  EXPECT_TRUE(from_source("Ra, Dec, PositionAngle", "0, 0, 30"));
}

TEST_F(ComponentList, WarnsOfAPointWithASize) {
  EXPECT_EQ(wsclean_row("a,POINT,0,0,1,[],true,,60,10,0").shape.major_rad, 0);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("line 2: a size is ignored")));
}

TEST_F(ComponentList, NamesTheLineAndColumnOfABadField) {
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
           {"a,SHAPELET,0,0,1", "column 2 (Type): component 'a' is of type 'SHAPELET', which is not modelled"},
           {"a,POINT,0,0,1,[1],maybe", "column 7 (LogarithmicSI): 'maybe' is neither true nor false"},
           {"a,POINT,0,0,1,[1],true,0", "column 6 (SpectralIndex): needs a ReferenceFrequency above 0"},
           {"a,GAUSSIAN,0,0,1,[],true,,-5,1,0", "column 9 (MajorAxis): '-5' is negative"}}) {
    EXPECT_THAT(refusal([&, &bad = row] { read(wsclean_format + ("\n" + bad)); }),
                HasSubstr("sky.txt, line 3, " + message));
  }
}

TEST_F(ComponentList, RefusesWhatItWouldMisread) {
  for (const auto& [text, message] : Refusals{
           {"", "has no sources: it is empty"},
           {"A letter\n", "is not a sky in a known format"},
           {"1, 1, 1\nFormat = Ra, Dec, I\n", "line 1: a row comes before the format line"},
           {"Format = Ra, Dec, I\n#N/A, 0, 1\n", "line 2, column 1 (Ra)"},
           {"Format = Ra, Dec\n", "line 1: the format line must name a column I"},
           {"Format = Ra, Dec, I, StokesI\n", "columns 3 (I) and 4 (StokesI) hold the same thing"},
           {"Format = Ra, Dec, I\n0, 0, 1, 5\n", "line 2: the row has 4 fields"},
           {"Format = Ra, Dec, I, RefType\n0, 0, 1, GALACTIC\n", "positions in 'GALACTIC' are not supported"},
           {"Format = Name, Ra, Dec, I, IShapelet\nb, 0, 0, 1, 12\n",
            "component 'b' has '12', but this quantity is not"},
           {"Format = Ra, Dec, I, RotationMeasure\n0, 0, 1, 12\n", "(RotationMeasure): needs a ReferenceFrequency"},
           {"Format = Ra, Dec, I, epoch\n0, 0, 1, 1950.0\n", "positions in '1950.0' are not supported"},
           {"Format = Ra, Dec, I, Name\n0, 0, 1, a\n0, 0, 1, Total:\n", "line 3: 'Total:' sums up the table"},
           {"id,ra_deg,dec_deg,I\n7,1,2,3\nMEAN,1,2,3\n", "line 3: 'MEAN' sums up the table"},
           {"#format: name ra_d dec_d i\na 1 2 3\nSum 1 2 3\n", "line 3: 'Sum' sums up the table"},
           {"Format = Ra, Dec, I, alpha, spec_idx\n", "columns 4 (alpha) and 5 (spec_idx) hold the same thing"},
           {"Format = Ra, Dec, I, alpha0, alpha1\n0, 0, 1, , 2\n", "(alpha1): follows a spectral term that is empty"},
           {"\x1F\x8B\x08", "is compressed"},
           {"Format = Ra, Dec, I, ref_freq_deg\n", "column 'ref_freq_deg' is in 'deg'; expected Hz"},
           {"Format = Name, Ra, Dec, I\n" + std::string(256, 'n') + ", 0, 0, 1", "limit of 255 bytes in a name"},
           {"Format = Ra, Dec, I" + replaced(std::string(4094, 'x'), "x", ",i_err"), "limit of 4096 columns"},
           {"Format = Ra, Dec, I, Maj, Min\n0, 0, 1, 1e6, 1\n", "line 2: a Gaussian of 1e+06 by 1 arcseconds"},
           {std::string("F\0o\0r\0", 6), "binary or UTF-16"},
           {std::string(70000, 'x'), "longer than the limit"}}) {
    EXPECT_THAT(refusal([&, &file = text] { read(file); }), HasSubstr(message));
  }
  EXPECT_THAT(refusal([&] { read_sky(folder / "absent.txt"); }), HasSubstr("absent.txt: cannot be read"));
  EXPECT_THAT(refusal([&] { read_sky(folder); }), HasSubstr("is a folder"));
}

TEST_F(ComponentList, ReadsAnUntidyFileAsTheCleanOne) {
  const std::string clean = wsclean_format + std::string(
                                                 "a,POINT,19:39:25.0,-63.42.45.6,13.5,[7.7,-11.3],false,,,,\n"
                                                 "b,GAUSSIAN,19:40:00,-00.30.00,2e-3,[],true,8e8,60,10,30\n");
  expect_untidy_forms_alike(clean, 2);
}

TEST_F(ComponentList, ReadsWhatASpreadsheetHasRearranged) {
  const Sky expected =
      read("Format = Name, ra_deg, dec_deg, I, ref_freq='1e8', spec_idx\na, 20, -30, 1, , [1, 2, 3]\n");
  for (const char* text :
       {"spec_idx, ref_freq='1e8', I, dec_deg, ra_deg,Format = Name\n[1, 2, 3], , 1, -30, 20, a\n",
        "spec_idx) = format;ref_freq='1e8';I;dec_deg;ra_deg;# (Name\n[1;2;3];;1;-30;20;a\n",
        "# ( Name ra_deg dec_deg I spec_idx ref_freq='1e8' ) = format\na 20 -30 1 [1 2 3]\n",
        "# (Name,ra_deg,dec_deg,I,spec_idx,ref_freq='1e8') = format,Category\na,20,-30,1,[1,2,3],,x\n",
        "Format =\tName\tra_deg\tdec_deg\tI\tref_freq\tspec_idx\na\t20\t-30\t1\t1e8\t[1, 2, 3]\n",
        "Name,RA (deg),Dec (deg),I (Jy),Spectral index,Ref. freq. (Hz)\na,20,-30,1,\"[1\",\" 2\",\" 3]\",1e8"}) {
    SCOPED_TRACE(text);
    expect_alike(read(text), expected);
  }
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(ComponentList, CountsLinesAcrossEveryEdgeOfItsBuffer) {
  // Rows of 7 bytes put each of their bytes last in some block whose size is a power of 2.
  const std::string text = "Format = Ra, Dec, I\r\n" + replaced(std::string(20000, 'x'), "x", "0,0,1\r\n");
  EXPECT_EQ(read(text).sources.size(), 20000U);
  EXPECT_THAT(refusal([&] { read(text + "0,0,x"); }), HasSubstr("line 20002, column 3"));
}

TEST_F(ComponentList, GivesTheFluxesOfItsSpectra) {
  EXPECT_NEAR(flux_at(wsclean_row("a,POINT,0,0,2,[-1,0.4],false"), 1.5e9)[0], 1.6, 1e-14);
  EXPECT_NEAR(flux_at(wsclean_row("a,POINT,0,0,1,[-0.7,-0.3],true"), 2e9)[0], 0.57822, 5e-6);
  EXPECT_EQ(flux_at(wsclean_row("a,POINT,0,0,2,[],False"), 3e9)[0], 2);
  EXPECT_THAT(flux_at(wsclean_row("a,POINT,0,0,-0.5,[-0.7],true"), 2e9),
              ElementsAre(testing::DoubleNear(-0.30779, 5e-6), 0, 0, 0));
  // WSClean's fit may pass through 0 at the reference frequency.
  EXPECT_THAT(flux_at(wsclean_row("a,POINT,0,0,0,[3],false"), 2e9), ElementsAre(3, 0, 0, 0));
}

TEST_F(ComponentList, KeepsBlanksInANameOrAnAngleOfAShortRow) {
  const std::string format = "Format = Name, Ra, Dec, I, Q\n";
  EXPECT_EQ(only_source(format + "A 1, 0.5, 0.25, 3").name, "A 1");
  EXPECT_DOUBLE_EQ(only_source("Format = Ra, Dec, I, Q, U\n0, -10 30 00, 3").direction.dec_rad, -10.5 * degree);
}

TEST_F(ComponentList, KeepsAGaussianWhoseOnlyAxisIsTheMinor) {
  const Ellipse shape = wsclean_row("a,GAUSSIAN,0,0,1,[],true,,0,10,20").shape;
  EXPECT_DOUBLE_EQ(shape.major_rad, 10 * arcsecond);
  EXPECT_EQ(shape.minor_rad, 0);
  EXPECT_DOUBLE_EQ(shape.position_angle_rad, 110 * degree);
}

TEST_F(ComponentList, CombinesFilesCutsThemAndOverridesTheirAngles) {
  const auto first =
      write("first.txt", wsclean_format + std::string("a,GAUSSIAN,0,0,1,[],true,,9,3,0\nb,POINT,0,0,2\n"));
  const auto second = write("second.osm", "0 2 3\n359 0 4\n0 0 5\n");
  const auto fluxes = [&](const SkyOptions& options) {
    std::vector<double> all;
    for (const Source& source : read_skies({first, second}, options).sources) all.push_back(source.stokes_jy[0]);
    return all;
  };
  SkyOptions options;
  EXPECT_THAT(fluxes(options), ElementsAre(1, 2, 3, 4, 5));
  options.north_at_source = true;
  EXPECT_TRUE(read_skies({first}, options).sources.at(0).shape.north_at_source);
  options.cuts.min_flux_jy = 1;
  options.cuts.max_flux_jy = 4;
  EXPECT_THAT(fluxes(options), ElementsAre(2, 3, 4));
  options.cuts.max_radius_rad = 1.5 * degree;
  EXPECT_THAT(fluxes(options), ElementsAre(2, 4));
  options.cuts.min_radius_rad = 0.5 * degree;
  EXPECT_THAT(fluxes(options), ElementsAre(4));
  EXPECT_THAT(warnings.lines(), IsEmpty());
  options.cuts.centre = {pi, 0};
  EXPECT_THAT(fluxes(options), IsEmpty());
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("leave none of the sky's 5")));
  options.cuts.min_radius_rad = 2 * degree;
  EXPECT_THAT(refusal([&] { fluxes(options); }), HasSubstr("inner radius, 2 degrees"));
  options.cuts.min_flux_jy = 5;
  EXPECT_THAT(refusal([&] { fluxes(options); }), HasSubstr("least flux, 5 Jy"));
}

using PublicSkies = PublicDataTest;

TEST_F(PublicSkies, HaveTheirPublishedCounts) {
  for (const auto& [name, sources, gaussians] : {std::tuple{"1934-collapsed-uhf-cat.txt", 7830, 0},
                                                 {"sector_1-sources-pb.txt", 7751, 2589},
                                                 {"no_patches.sky", 1210, 156},
                                                 {"oskar-example-named.txt", 3, 2},
                                                 {"oskar-example-fixed.osm", 3, 2},
                                                 {"oskar_sky_model_example.csv", 100, 93},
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
