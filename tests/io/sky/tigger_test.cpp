// The expected numbers are those that Tigger 1.8 gives for the same text.

#include "io/sky/fixture.hpp"

namespace fringekit::test {
namespace {

using TiggerTable = SkyTest;

TEST_F(TiggerTable, HasTiggersPositionsSpectraAndShapes) {
  const Sky sky = read(
      "#format: name ra_h ra_m ra_s dec_d dec_m dec_s i i_err q u v emaj_s emin_m pa_d freq0 spi spi2 spi3 tags...\n"
      "A 19 39 25.03 -00 30 45.7 15.5 0.1 1 -2 0.5 0 0 0 1.3e9 -0.1 -0.6 0.25 +dE cluster=A,x\n"
      "B 4 8 24 -65 45 09 -0.5 0.1 0 0 0 60 0.25 30 1e9 -0.7 0 0\n"
      "C 0 0 1 12 0 0 2 0.1 0 0 0 0 0 0\n");
  ASSERT_EQ(sky.sources.size(), 3U);
  const Source& a = sky.sources[0];
  EXPECT_EQ(a.name, "A");
  EXPECT_DOUBLE_EQ(a.direction.ra_rad, 5.146178203219011);
  EXPECT_DOUBLE_EQ(a.direction.dec_rad, -0.008948206112238706);
  const double scale = 0.944791032371454;
  expect_flux(a, 9e8, {15.5 * scale, scale, -2 * scale, 0.5 * scale});
  EXPECT_EQ(a.shape.major_rad, 0);
  const Source& b = sky.sources[1];
  EXPECT_DOUBLE_EQ(b.direction.dec_rad, -1.1475976164175714);
  expect_flux(b, 9e8, {-0.5 * 1.0765401791080704, 0, 0, 0});
  EXPECT_DOUBLE_EQ(b.shape.major_rad, 0.0002908882086657216);
  EXPECT_DOUBLE_EQ(b.shape.minor_rad, 7.27220521664304e-05);
  EXPECT_DOUBLE_EQ(b.shape.position_angle_rad, 0.5235987755982988);
  EXPECT_FALSE(b.shape.north_at_source);
  expect_flux(sky.sources[2], 9e8, {2, 0, 0, 0});
  EXPECT_EQ(sky.sources[2].reference_frequency_hz, 1.3e9);
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(TiggerTable, TakesASignAFractionAndARotationMeasure) {
  const Source source = only_source(
      "#format: ra_rad dec_sign dec_d dec_m i pol_frac pol_pa_d rm freq0 colour\n1.5 - 0 30 2 10% 15 4 1e9 red");
  EXPECT_EQ(source.direction.ra_rad, 1.5);
  EXPECT_DOUBLE_EQ(source.direction.dec_rad, -0.5 * degree);
  const double turn = 30 * degree + 2 * 4 * 3 * std::pow(light_speed_m_per_s / 1e9, 2);
  expect_flux(source, 5e8, {2, 0.2 * std::cos(turn), 0.2 * std::sin(turn), 0});
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("unknown columns are ignored: 'colour'")));
}

TEST_F(TiggerTable, HasDefaultColumns) {
  const std::string row = "A 4 8 24 -65 45 09 2 0.1 0.2 0.3 -0.7 5 60 10 30 1e9\n";
  expect_alike(read("# name ra_h ra_m ra_s dec_d dec_m dec_s i q u v spi rm emaj_s emin_s pa_d freq0\n" + row),
               read(row));
  expect_alike(read(row),
               read("#format: name ra_h ra_m ra_s dec_d dec_m dec_s i q u v spi rm emaj_s emin_s pa_d freq0\n" + row));
}

TEST_F(TiggerTable, ReadsAnUntidyFileAsTheCleanOne) {
  const std::string clean = "#format: name,ra_d,dec_d,i,spi,freq0\nA,20.5,-30,1,-0.7,1e9\nB,21,-0.5,2\n";
  expect_untidy_forms_alike(clean, 2);
  expect_alike(read(replaced(clean, ",", " ")), read(clean));
}

TEST_F(TiggerTable, RefusesWhatTiggerWouldSkip) {
  expect_refusals("#format: name ra_h ra_m dec_d i spi freq0\n",
                  {{"A 1 0 -30 nan", "line 2, column 5 (i): 'nan' is not a finite number"},
                   {"A 1 0 -30 1,5", "line 2, column 5 (i): '1,5'"},
                   {"A 1 0 -30", "line 2, column 5 (i): is empty"},
                   {"A 1 61 -30 1", "column 3 (ra_m): 61 is not from 0 to 60"},
                   {"A 25 0 -30 1", "column 2 (ra_h): the angle is beyond 360 degrees"},
                   {"A 1 0 -30 1 -0.7", "column 7 (freq0): a spectral index or rotation measure needs a freq0"},
                   {"A 1 0 -30 1 0 1e9 5", "line 2: the row has 8 fields"}});
  expect_refusals("", {{"#format: ra_d dec_d\n", "line 1: the format line must name"},
                       {"#format: ra_d dec_d i i\n", "names i twice"},
                       {"#format: ra_d dec_d i emaj_s\n", "both of a Gaussian's axes"},
                       {"<HTML><BODY mdltype=SkyModel>\n", "is a Tigger model in HTML"}});
}

using PublicTiggerTable = PublicDataTest;

TEST_F(PublicTiggerTable, HasTiggersSums) {
  const Sky sky = read_sky(root / "sky/pks1934-638.lsm");
  EXPECT_EQ(sky.sources.size(), 196U);
  int gaussians = 0;
  double flux_jy = 0;
  Direction sum;
  for (const Source& source : sky.sources) {
    gaussians += source.shape.major_rad > 0;
    flux_jy += flux_at(source, 9e8)[0];
    sum = {sum.ra_rad + source.direction.ra_rad, sum.dec_rad + source.direction.dec_rad};
  }
  EXPECT_EQ(gaussians, 15);
  EXPECT_NEAR(flux_jy, 15.527296680333508, 1e-12);
  EXPECT_NEAR(sum.ra_rad, 1007.9193388955892, 1e-11);
  EXPECT_NEAR(sum.dec_rad, -217.7365944639052, 1e-11);
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

}  // namespace
}  // namespace fringekit::test
