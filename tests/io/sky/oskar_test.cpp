// OSKAR's fixed and named columns.

#include <complex>

#include "io/sky/fixture.hpp"
#include "io/sky/formats.hpp"

namespace fringekit::test {
namespace {

using FixedColumns = SkyTest;

double wavelength_squared(double frequency_hz) { return std::pow(light_speed_m_per_s / frequency_hz, 2); }

StokesFlux with_linear(double i, std::complex<double> linear, double v = 0) {
  return {i, linear.real(), linear.imag(), v};
}

TEST_F(FixedColumns, FollowTheNumberOfFields) {
  const Sky sky = read(
      "# More information: none\n20 -30 1\n20 -30 2 0.1 0.2 0.3 1e8 -0.7 4\n"
      "20 -30 3 0 0 0 1e8 -0.7 60 10 30\n20 -30 4 0 0 0 1e8 -0.7 5 60 10 30\n");
  ASSERT_EQ(sky.sources.size(), 4U);
  EXPECT_DOUBLE_EQ(sky.sources[0].direction.ra_rad, 20 * degree);
  EXPECT_DOUBLE_EQ(sky.sources[0].direction.dec_rad, -30 * degree);
  EXPECT_EQ(sky.sources[1].name, "2");
  expect_flux(sky.sources[0], 5e8, {1, 0, 0, 0});
  const double scale = std::pow(2, -0.7);
  const auto turn = std::polar(1.0, 2 * 4 * (wavelength_squared(2e8) - wavelength_squared(1e8)));
  expect_flux(sky.sources[1], 2e8, with_linear(2 * scale, scale * std::complex(0.1, 0.2) * turn, 0.3 * scale));
  EXPECT_EQ(sky.sources[2].rotation_measure_rad_per_m2, 0);
  EXPECT_EQ(sky.sources[3].rotation_measure_rad_per_m2, 5);
  for (const int k : {2, 3}) {
    const Ellipse& shape = sky.sources[k].shape;
    EXPECT_DOUBLE_EQ(shape.major_rad, 60 * arcsecond);
    EXPECT_DOUBLE_EQ(shape.minor_rad, 10 * arcsecond);
    EXPECT_DOUBLE_EQ(shape.position_angle_rad, 30 * degree);
    EXPECT_TRUE(shape.north_at_source);
  }
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(FixedColumns, IgnoreWhatOskarDoesOnlyIfAskedTo) {
  const std::string rows[] = {"0 0 2 1 0 0 0 -0.7 3\n", "0 0 1 0 0 0 0 0 0 60 0 0\n"};
  expect_refusals("", {{rows[0], "reference frequency of 0 would be ignored"}, {rows[1], "set sky.dialect"}});
  SkyOptions options;
  options.dialect = SkyDialect::oskar;
  const Sky sky = read_skies({write("sky.osm", rows[0] + rows[1])}, options);
  expect_flux(sky.sources.at(0), 1e8, {2, 1, 0, 0});
  EXPECT_EQ(sky.sources.at(1).shape.major_rad, 0);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("line 1: a spectral index or rotation measure with a reference"),
                                            HasSubstr("line 2: a size whose other axis is 0 is ignored")));
}

TEST_F(FixedColumns, NeverDropARow) {
  expect_refusals("20 -30 1\n", {{"20 -30 1 0 0 0 1e8 -0.7 0 0", "sky.txt, line 2: the row ends at column 10"},
                                 {"20 -30 1 0 0 0 1e8 -0.7 0 0 0 0 0", "line 2: the row ends at column 13"},
                                 {"20,-30,1,0,0,0,1e8,-0.7,3,60,50,", "line 2, column 12 (pa_deg): is empty"},
                                 {"20 -30", "line 2: the row ends at column 2"},
                                 {"20 -30 nan", "line 2, column 3 (I): 'nan' is not a finite number"},
                                 {"20,-30,,1", "line 2, column 3 (I): is empty"},
                                 {"20,5 -30,5 1", "line 2, column 1 (ra_deg): '20,5' is not a finite number; use a"},
                                 {"20;-30;1,5", "line 2, column 3 (I): '1,5'"},
                                 {"x -30 1", "line 2, column 1 (ra_deg): 'x' is not a right ascension"},
                                 {"20 -91 1", "line 2, column 2 (dec_deg): the declination '-91' is beyond 90"}});
  expect_refusals("", {{"nan -30 1\n20 -30 1\n", "line 1"}});
}

TEST_F(FixedColumns, AreNotReadUnderAHeadingOfOtherCoordinates) {
  for (const auto& [heading, message] :
       Refusals{{"# l (deg), b (deg), flux", "Galactic coordinates"},
                {"# az el I", "horizon coordinates"},
                {"Theta [deg.]  Phi   [deg.]  Abs(E   )[      ]\n-----", "an antenna's pattern"}}) {
    const auto path = write("table.txt", heading + "\n0 0 1\n2 0 1\n");
    EXPECT_TRUE(detail::is_sky(path));
    EXPECT_THAT(refusal([&] { read_sky(path); }), testing::AllOf(HasSubstr("line 1: the heading"), HasSubstr(message)));
  }
  expect_refusals("", {{"# x_m y_m z_m\n20 30 1\n", "a layout's positions"}});
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(FixedColumns, ReadAnUntidyFileAsTheCleanOne) {
  const std::string clean = "20.5,-30,1\n21,-30.5,3,2,2,0,1e8,-0.7,1.5,600,50,45\n";
  expect_untidy_forms_alike(clean, 2);
  expect_alike(read("20.5\t\t-30  1\n 21 -30.5, 3,2 2\t0 1e8 , -0.7 1.5 600 50 45"), read(clean));
}

TEST_F(FixedColumns, AreToldFromALayout) {
  const auto is_sky = [&](const std::string& text) { return detail::is_sky(write("table.txt", text)); };
  EXPECT_TRUE(is_sky("20 -30 1\n21 -31 2\n"));
  EXPECT_TRUE(is_sky("# RA, Dec, I\n-20 -30 -1\n"));
  EXPECT_TRUE(is_sky("-20 -30 1 0 0 0 1e8 nan\n"));
  EXPECT_FALSE(is_sky("0 0 0\n21 -31 2\n"));
  EXPECT_FALSE(is_sky("20 -30 1\n-21 31 2\n"));
  EXPECT_FALSE(is_sky("# east north up\n20 30 1\n21 31 2\n"));
  EXPECT_FALSE(is_sky("5109243.2 2006797.9 -3239112.7 13.5 A0 ALT-AZ\n"));
  EXPECT_FALSE(is_sky("5109243,2 2006797,9 -3239112,7 13,5 A0\n"));
  EXPECT_FALSE(is_sky("5109243.2 2006797.9 -3239112.7 13.5 1 2 3\n"));
}

class NamedColumns : public SkyTest {
 protected:
  Source source_of(const std::string& columns, const std::string& values) const {
    return only_source("Format = RaD, DecD, " + columns + "\n20, -30, " + values);
  }
};

TEST_F(NamedColumns, BendAPowerLaw) {
  const Source source = source_of("I, V, ref_freq, alpha, spec_curv, LogarithmicSI", "2, 1, 1e8, -0.8, -0.3, false");
  const double scale = std::pow(3, -0.8) * std::exp(-0.3 * std::pow(std::log(3), 2));
  expect_flux(source, 3e8, {2 * scale, 0, 0, scale});
  EXPECT_TRUE(has_plain_spectrum(source));
}

TEST_F(NamedColumns, TakeTheNearestOfSeveralFluxes) {
  for (const auto& [columns, values] :
       {std::pair{"I, Q, U, ReferenceFrequency", "[3, 1, 2], [0.3, 0.1, 0.2], 0.5, [140e6, 100e6, 120e6]"},
        {"I, Q, U, ReferenceFrequency, FrequencyIncrement", "[1, 2, 3], [0.1, 0.2, 0.3], 0.5, 100e6, 20e6"},
        {"Fint100, Fint110, i_120, int_flux_140, Q, U", "1, , 2, 3, [0.1, 0.2, 0.3], 0.5"}}) {
    const Source source = source_of(columns, values);
    expect_flux(source, 50e6, {1, 0.1, 0.5, 0});
    expect_flux(source, 110e6, {1, 0.1, 0.5, 0});
    expect_flux(source, 111e6, {2, 0.2, 0.5, 0});
    expect_flux(source, 900e6, {3, 0.3, 0.5, 0});
    EXPECT_EQ(source.stokes_jy[0], 2);
    EXPECT_FALSE(has_plain_spectrum(source));
  }
}

TEST_F(NamedColumns, AddLines) {
  const Source source = source_of("I, Q, RefFreq, LineWidth", "[2, 4], [1, 1], [100e6, 110e6], [4e6, 3e6]");
  const double i = 2 * std::exp(-0.5) + 4 * std::exp(-2);
  expect_flux(source, 104e6, {i, i / 2, 0, 0});
  expect_flux(source_of("I, RefFreq, LineWidth", "2, 100e6, 4e6"), 96e6, {2 * std::exp(-0.5), 0, 0, 0});
}

TEST_F(NamedColumns, TurnLinearPolarisation) {
  const double i = 2 * std::pow(1.5, -0.7);
  const auto source_with = [&](const std::string& values) {
    return source_of("I, ref_freq, alpha, Q, U, pol_frac, pol_ang, rm, ref_wave", "2, 1e8, -0.7, " + values);
  };
  const double lambda2 = wavelength_squared(1.5e8);
  expect_flux(source_with(", , 0.4, 30"), 1.5e8, with_linear(i, std::polar(0.4 * i, 60 * degree)));
  expect_flux(source_with("1, 0, 0.4, 30"), 1.5e8, {i, i / 2, 0, 0});
  expect_flux(source_with("1, 0, 0.4, 30, 3"), 1.5e8, with_linear(i, std::polar(0.4 * i, 60 * degree + 6 * lambda2)));
  expect_flux(source_with("1, 0, , , 3, 2"), 1.5e8, with_linear(i, std::polar(i / 2, 6 * (lambda2 - 4))));
  expect_flux(source_of("I, Q, ref_freq, rm", "[1, 2], 0.5, [1e8, 1.6e8], 3"), 1.5e8,
              with_linear(2, std::polar(0.5, 6 * (lambda2 - wavelength_squared(1.6e8)))));
  EXPECT_THAT(warnings.lines(), IsEmpty());
  EXPECT_THAT(refusal([&] { source_with(", , 0.4"); }), HasSubstr("a polarised fraction without an angle"));
}

TEST_F(NamedColumns, AreKnownByTheirStartButNotWhenTheyAreErrors) {
  const Source source = source_of("StokesI_Jy, i_err, Radius, rms, semi_maj_arcsec, SemiMinorAxis, pa_deg, source_id",
                                  "2, 0.1, 5, 7, 30, 5, 12, G");
  expect_flux(source, 1e8, {2, 0, 0, 0});
  EXPECT_EQ(source.patch, "G");
  EXPECT_DOUBLE_EQ(source.shape.major_rad, 60 * arcsecond);
  EXPECT_DOUBLE_EQ(source.shape.minor_rad, 10 * arcsecond);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("ignored: 'i_err', 'Radius', 'rms'")));
}

TEST_F(NamedColumns, MayBePartedByCommasAndBlanksAtOnce) {
  const Sky expected =
      read("Format = RaD, DecD, I, Q, ReferenceFrequency='1e8', SpectralIndex\n20, 30, 1, 2, , [1, 2]");
  for (const char* text :
       {"Format = RaD DecD, I Q, ReferenceFrequency='1e8' SpectralIndex\n20 30 1, 2,,[1, 2]",
        "Format = RaD DecD I Q ReferenceFrequency = '1e8' SpectralIndex\n20\t\t30\t1\t2\t1e8\t[1 2]"}) {
    expect_alike(read(text), expected);
  }
}

TEST_F(NamedColumns, RefuseListsThatDoNotFit) {
  expect_refusals("Format = RaD, DecD, I, Q, ref_freq, alpha, spec_curv, line_width, freq_inc\n0, 0, ",
                  {{"[1, 2], , 1e8", "column 3 (I): has 2 values for 1 reference frequencies"},
                   {"1, , [1e8, 2e8]", "column 3 (I): has 1 values for 2 reference frequencies"},
                   {"[], , 1e8", "column 3 (I): has no value"},
                   {"[1, 2], [1, 2, 3], [1e8, 2e8]", "column 4 (Q): has 3 values"},
                   {"[1, 2], , [1e8, 1e8]", "line 2: the frequency 100000000 Hz has two fluxes"},
                   {"[1, 2], , [0, 1e8]", "line 2: the frequency 0 Hz must be finite and above 0"},
                   {"1, , -1e8", "column 5 (ref_freq): -100000000 Hz is not a frequency"},
                   {"[1, 2], , [1e8, 2e8], -0.7", "column 6 (alpha): cannot go with several values of I"},
                   {"1, , 1e8, -0.7, , 1e6", "column 6 (alpha): cannot go with a line width"},
                   {"1, , , -0.7", "column 6 (alpha): needs a ReferenceFrequency"},
                   {"1, , 1e8, [" + replaced(std::string(33, 'x'), "x", "1 ") + "]", "has 33 terms; the limit is 32"},
                   {"1, , 1e8, [1, 2], 0.5", "column 7 (spec_curv): goes with one spectral index"},
                   {"1, , 1e8, , , -1", "column 8 (line_width): must be above 0"},
                   {"1, , , , , 1e6", "column 8 (line_width): needs a ReferenceFrequency"},
                   {"[1, 2], , [1e8, 2e8], , , , 1e6", "column 9 (freq_inc): needs one reference frequency"}});
}

using PublicOskarSkies = PublicDataTest;

TEST_F(PublicOskarSkies, AreAlikeInBothForms) {
  expect_alike(read_sky(root / "sky/oskar-example-named.txt"), read_sky(root / "sky/oskar-example-fixed.osm"));
}

}  // namespace
}  // namespace fringekit::test
