// Tables whose heading, plain or behind "#", gives the order and the units of their columns.

#include "io/sky/fixture.hpp"
#include "io/sky/formats.hpp"

namespace fringekit::test {
namespace {

class HeadedTable : public SkyTest {
 protected:
  /// The text holds one source at (150, -45) degrees, with this flux at 200 MHz.
  Source expect_source(const std::string& text, const StokesFlux& flux) const {
    SCOPED_TRACE(text);
    EXPECT_TRUE(detail::is_sky(write("table.txt", text)));
    const Source source = only_source(text);
    EXPECT_NEAR(source.direction.ra_rad / degree, 150, 1e-6);
    EXPECT_NEAR(source.direction.dec_rad / degree, -45, 1e-6);
    expect_flux(source, 2e8, flux);
    return source;
  }
};

TEST_F(HeadedTable, GivesTheOrderAndTheUnits) {
  for (const char* text :
       {"# ra_deg dec_deg flux_mJy\n150 -45 1500\n",
        "# dec ra I\n-45 150 1.5\n",
        "# id ra dec flux\n7 150 -45 1.5\n",
        "I, RA, Dec\n1.5, 150, -45\n",
        "# RA (h), Dec (deg), S (mJy)\n10, -45, 1500\n",
        "# ra dec (rad) flux\n2.61799387799 -0.78539816340 1.5\n",
        "# RA in hours, Dec in degrees, flux in mJy\n10 -45 1500\n",
        "# The columns are dec, ra and flux\n-45 150 1.5\n",
        "# Columns: dec ra flux\n-45 150 1.5\n",
        "# RA | Dec | Flux density [uJy]\n150 -45 1.5e6\n",
        "# ra dec flux\n# deg deg mJy\n150 -45 1500\n",
        "# Units: deg deg mJy\n150 -45 1500\n",
        "RAJ2000;DEJ2000;Sint\ndeg;deg;mJy\n---;---;---\n150;-45;1500\n",
        "# 1 DELTA_J2000 Declination of the centre [deg]\n# 2 ALPHA_J2000 [deg]\n# 3 FLUX [mJy]\n-45 150 1500\n",
        ("# %ECSV 1.0\n# ---\n# datatype:\n# - {name: ra, unit: hourangle, datatype: float64}\n"
         "# - {name: dec, datatype: float64}\n# - {name: flux, unit: mJy, datatype: float64}\nra dec flux\n10 -45 "
         "1500\n"),
        "# name ra dec flux\na 10:00:00 -45:00:00 1.5\n",
        "# ra dec flux\n10 00 00.0 -45 00 00 1.5\n",
        "# ra_h ra_m ra_s dec_d dec_m dec_s flux_mJy\n10 0 0 -45 0 0 1500\n",
        "# Sources near the RA and Dec of the field\n150 -45 1.5\n",
        "# ra_cat dec_cat flux\n150 -45 1.5\n",
        "# ra_cat dec_cat I Q U V\n150 -45 1.5 0 0 0\n",
        "# One unit flux source\n150 -45 1.5 0\n",
        "# ra dec flux\n150 -45 1.5 0\n",
        "ra,dec,flux\n10h00m00s,\u221245\u00B000\u203200\u2033,1.5\n",
        "ra,dec,flux\n150\u00B0,-44\u00B0 59' 60\",1.5\n",
        "# ra dec brightness\n150 -45 1.5\n"}) {
    expect_source(text, {1.5, 0, 0, 0});
  }
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(HeadedTable, LeavesOutColumnsThatChangeNothing) {
  expect_source("# ra dec flux snr\n150 -45 1.5 12\n", {1.5, 0, 0, 0});
  expect_source(",type,ra_str,ra,dec,l,b,v_lsr,peak_flux,flux,flux_err\n0,AGN,x,150,-45,1,-2,3,4,1.5,nan\n",
                {1.5, 0, 0, 0});
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("ignored: 'snr'"), HasSubstr("'v_lsr', 'peak_flux'")));
}

TEST_F(HeadedTable, GivesSpectraAndShapes) {
  expect_source("# ra dec flux alpha freq_MHz\n150 -45 3 -1 100\n", {1.5, 0, 0, 0});
  expect_source("# RA Dec Flux_0.1GHz Spectral index\n150 -45 3 -1\n", {1.5, 0, 0, 0});
  expect_source("# dec ra flux_mJy at 100 MHz alpha\n-45 150 3000 -1\n", {1.5, 0, 0, 0});
  expect_source("\"# Dec\",\" RA\",\" Flux at 100 MHz\",\" alpha\"\n-45,150,3,-1\n", {1.5, 0, 0, 0});
  expect_source("ra,dec,S_100MHz,S_400MHz\n150,-45,4,1\n", {2, 0, 0, 0});
  expect_source("RAJ2000 DEJ2000 S1.4 e_S1.4 alpha\ndeg deg mJy mJy -\n150 -45 1000 3 -1\n", {7, 0, 0, 0});
  expect_source("ra,dec,S_100MHz,S_400MHz,S_900MHz\n150,-45,4,1,\n", {2, 0, 0, 0});
  expect_source("# ra dec I Q U V (mJy)\n150 -45 999 -99 0 0\n", {0.999, -0.099, 0, 0});
  expect_source("# ra dec I Q U V (mJy)\n150 -45 1000 100 200 300\n", {1, 0.1, 0.2, 0.3});
  const Ellipse shape =
      expect_source("pa_rad ra dec flux minor major (arcmin)\n0.5 150 -45 1 1 2\n", {1, 0, 0, 0}).shape;
  EXPECT_DOUBLE_EQ(shape.major_rad, 120 * arcsecond);
  EXPECT_DOUBLE_EQ(shape.minor_rad, 60 * arcsecond);
  EXPECT_EQ(shape.position_angle_rad, 0.5);
  EXPECT_TRUE(shape.north_at_source);
}

TEST_F(HeadedTable, ReadsAnUntidyFileAsTheCleanOne) {
  expect_untidy_forms_alike("name,dec,ra,flux_mJy,alpha,freq_MHz\na,-45,150,1500,-0.7,100\nb,-44,151,20,0.1,150\n", 2);
}

TEST_F(HeadedTable, IsRefusedWhereItLeavesADoubt) {
  expect_refusals(
      "", {{"# ra dec flux alpha\n150 -45 1.5 -0.7\n", "column 4 (alpha): needs a ReferenceFrequency"},
           {"# ra dec flux (Jy/beam)\n150 -45 1.5\n", "is in 'jy/beam'"},
           {"# dec ra brightness\n-45 30 1.5\n", "must name a column I"},
           {"# ra dec flux size\n150 -45 1.5 30\n", "column 4 (size) is unknown, but looks as if"},
           {"ra dec flux a b pa\n150 -45 1.5 30 10 0\n", "may be an axis or half of one"},
           {"ra dec flux major\n150 -45 1.5 30\n", "a size whose other axis is 0"},
           {"ra_icrs dec_b1950 flux\n150 -45 1.5\n", "in different frames"},
           {"glon glat I Q\n150 -45 1.5 1\n", "Q and U are not converted"},
           {"# a line has the dec, ra and flux of a source\n-45 30 1\n", "line 1: the comment puts Dec before RA"},
           {"# pos1 pos2 flux_mJy\n150 -45 1500\n", "line 1: column 3 (flux_mJy) would be read as I"},
           {"# ra_cat dec_cat flux flux_err\n150 -45 1 0.2\n", "line 1: the heading has no known names"},
           {"ra_deg_cont,dec_deg_cont,flux_int,snr\n150,-45,1,5\n", "line 1: the heading has no known names"},
           {"# pos1 pos2 flux error\n150 -45 1 0.2\n", "line 1: the heading has no known names"},
           {"# dec_cat ra_cat flux\n-45 30 1\n", "line 1: the heading has no known names"},
           {"xoff_arcsec yoff_arcsec flux\n10 10 1\n", "line 1: the heading has no known names"},
           {"dra_arcsec ddec_arcsec flux\n10 10 1\n", "offsets, pixels"},
           {"# ra dec flux\n150 -45 1 0.2\n", "names 3 of the row's 4 columns"},
           {"# ra dec peak_flux\n150 -45 1\n", "which is the integrated one"},
           {"ra dec flux freq gamma\n150 -45 1 1e8 -0.7\n", "column 5 (gamma) is unknown, but looks as if"},
           {"ra,dec,S_100MHz,S_400MHz\n150,-45,4,-999\n", "column 4 (S_400MHz): -999 is a catalogue's mark"},
           {"ra,dec,flux,freq,alpha\n150,-45,1,1e9,-99.0\n", "leave the field empty"},
           {"ra,dec,I,Q\n150,-45,1,-99\n", "leave the field empty"},
           {"ra dec S1.4\n150 -45 1000\n", "state its unit"},
           {"ra,dec,S1.4_mJy,l_MajAxis,MajAxis,MinAxis\n150,-45,9,<,40,30\n", "only an upper limit"},
           {"# Fluxes are in mJy\n150 -45 1500\n", "line 1: 'Fluxes are in mJy' is not the unit"},
           {"# positions in radians\n# ra dec flux\n2.6 -0.7 1\n", "line 1: 'positions in radians'"},
           {"# flux in mJy\nFormat = Ra, Dec, I\n0, 0, 1\n", "line 1: 'flux in mJy'"},
           {"# ra dec flux\n150 -45 1\n# ra dec flux_mJy\n151 -45 1\n", "line 3: this heading names other"},
           {"# id ra dec flux\n1 150 -45 1\nTotal 150 -45 1\n", "line 3: 'Total' sums up the table"}});
}

}  // namespace
}  // namespace fringekit::test
