#include "fringekit/io/layout.hpp"

#include <cmath>

#include "io/text/fixture.hpp"

namespace fringekit::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pointwise;

/// Here east, north and up are the ITRF's y, z and x.
constexpr Geodetic null_island{0, 0, 0};
constexpr double equator_radius_m = 6378137;

class LayoutFile : public TextTest {
 protected:
  Telescope read(const std::string& text, const LayoutOptions& options = {}) const {
    return read_layout(write("array.itrf.txt", text), options);
  }
  Telescope read_offsets(const std::string& text, std::optional<OffsetAxes> axes = {}) const {
    return read(text, {null_island, axes});
  }
};

auto is_at(double east_m, double north_m, double up_m) {
  return Pointwise(DoubleNear(1e-8), Vector3{equator_radius_m + up_m, east_m, north_m});
}

auto values_of(const Telescope& telescope) {
  std::vector<std::tuple<std::string, Vector3, double, Mount>> values;
  values.reserve(telescope.antennas.size());
  for (const Antenna& a : telescope.antennas) values.emplace_back(a.name, a.itrf_m, a.diameter_m, a.mount);
  return values;
}

TEST_F(LayoutFile, ReadsItrfRows) {
  const Telescope telescope = read(
      "6378147 -100 0 13.5 A ALT-AZ\n"
      "6378147\t100\t0\t25\tB\tequatorial\n"
      "6.378147e+06  0  0  31  C  X-Y\n");
  EXPECT_EQ(telescope.name, "array");
  EXPECT_THAT(values_of(telescope), ElementsAre(std::tuple("A", Vector3{6378147, -100, 0}, 13.5, Mount::alt_azimuth),
                                                std::tuple("B", Vector3{6378147, 100, 0}, 25, Mount::equatorial),
                                                std::tuple("C", Vector3{6378147, 0, 0}, 31, Mount::x_y)));
  EXPECT_THAT(telescope.centre_itrf_m, Pointwise(DoubleNear(1e-3), Vector3{6378147, 0, 0}));
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(LayoutFile, PlacesEastNorthAndUpAtTheSite) {
  for (const char* text : {"10 20 0.5\n", "10,20,0.5\n", "a 10 20 0.5\n", "# east north up\n10 20 0.5\n",
                           "Name\tNumber\tBeamID\tE\tN\tU\n\nT\t0\t0\t10\t20\t0.5\n",
                           "Up (m), North (m), East (m)\n0.5, 20, 10\n", "# north_m east_m up_m\n20 10 0.5\n"}) {
    const Telescope telescope = read_offsets(text);
    ASSERT_EQ(telescope.antennas.size(), 1U) << text;
    EXPECT_THAT(telescope.antennas[0].itrf_m, is_at(10, 20, 0.5)) << text;
    EXPECT_THAT(telescope.centre_itrf_m, is_at(0, 0, 0));
  }
  EXPECT_THAT(read_offsets("0 0 0\n1 1 0\n2 2 0\n").antennas.at(2).itrf_m, is_at(2, 2, 0));
  EXPECT_THAT(read_offsets("10 20\n").antennas.at(0).itrf_m, is_at(10, 20, 0));
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(LayoutFile, FollowsTheOrderAndUnitsOfAHeading) {
  for (const char* text :
       {"# east_km north_km up_km\n0.01 0.02 0.0005\n", "# east north up (km)\n0.01 0.02 0.0005 12 A\n",
        "# up [cm]  north [m]  east [km]\n50 20 0.01\n", "# Units: km\n0.01 0.02 0.0005\n",
        "east,north,up\nkm,km,m\n0.01,0.02,0.5\n", "# Positions as north, east, up\n20 10 0.5\n",
        "# sefd north east up\n400 20 10 0.5\n", "# north east up, from the survey\n20 10 0.5\n",
        "# east north up in km\n0.01 0.02 0.0005\n", "name,lon,lat,altitude,N,E\nA,0,0,0.5,20,10\n",
        "# The arms reach 150 km\n10 20 0.5\n", "# north_offset_km east_offset_km up_offset_m\n0.02 0.01 0.5\n",
        "# 1: north 2: east 3: up\n20 10 0.5\n",
        "# Column 1: dN (km)\n# Column 2: dE (km)\n# Column 3: dU (m)\n0.02 0.01 0.5\n",
        "# Station layout, again\n# Site lon lat height: 0 0 0\n10 20 0.5\n",
        "# coordsys=LOC\n# x y z diam pad#\n10 20 0.5 12 P1 DA41\n"}) {
    SCOPED_TRACE(text);
    EXPECT_THAT(read_offsets(text).antennas.at(0).itrf_m, is_at(10, 20, 0.5));
  }
  EXPECT_THAT(read("# COFA=0,0\n# coordsys=LOC\n10 20 0.5\n").antennas.at(0).itrf_m, is_at(10, 20, 0.5));
  EXPECT_EQ(read_offsets("e_km n_km diameter\n1 2 12\n").antennas.at(0).diameter_m, 12);
  EXPECT_THAT(read("e n u x y z\n0 0 0 6378137 5 6\n").antennas.at(0).itrf_m, is_at(5, 6, 0));
}

TEST_F(LayoutFile, TellsTheUnitOfThePositionsFromThatOfOtherThings) {
  for (const std::string comment :
       {"Position errors in mm", "Positions are mm accurate", "ALMA (mm) array", "Accuracy: cm",
        "Longest baseline (km): 8", "Dish diameter in feet is 85", "Baselines of a few km", "Core of 1 km"}) {
    EXPECT_THAT(read_offsets("# " + comment + "\n10 20 0.5\n").antennas.at(0).itrf_m, is_at(10, 20, 0.5)) << comment;
  }
  EXPECT_THAT(read_offsets("east north up count\n10 20 0.5 3\n").antennas.at(0).itrf_m, is_at(10, 20, 0.5));
  EXPECT_THAT(read_offsets("# Positions: km\n0.01 0.02 0.0005\n").antennas.at(0).itrf_m, is_at(10, 20, 0.5));
  for (const std::string comment : {"km", "all values km", "Local positions, errors in mm"}) {
    EXPECT_THAT(refusal([&] { read_offsets("# " + comment + "\n10 20 0.5\n"); }), HasSubstr("mentions")) << comment;
  }
}

TEST_F(LayoutFile, TellsARemarkOnTheAxesFromAHeading) {
  for (const char* text : {"# Local east north up\n10 20 0.5 12\n", "# x: north, y: east, z: up\n20 10 0.5\n",
                           "# East West array\n10 20 0.5\n", "# lon lat of the centre are in run.toml\n10 20 0.5\n"}) {
    EXPECT_THAT(read_offsets(text).antennas.at(0).itrf_m, is_at(10, 20, 0.5)) << text;
  }
  EXPECT_THAT(read("# ITRF X Y Z\n6378137 5 6 13.5 A ALT-AZ\n").antennas.at(0).itrf_m, is_at(5, 6, 0));
  for (const auto& [comment, message] : Refusals{{"# x y z in ns", "a unit that is not read"},
                                                 {"# u v w (lambda)", "a unit that is not read"},
                                                 {"# r theta z", "is neither an antenna's row nor a header"}}) {
    EXPECT_THAT(refusal([&, &line = comment] { read_offsets(line + "\n10 20 0.5\n"); }), HasSubstr(message)) << comment;
  }
}

TEST_F(LayoutFile, ReadsLongitudesAndLatitudes) {
  for (const char* text :
       {"name lon lat height\nA 90 0 10\n", "# height_km lat_rad lon_rad\n0.01 0 1.5707963267948966\n"}) {
    EXPECT_THAT(read(text).antennas.at(0).itrf_m, Pointwise(DoubleNear(1e-6), Vector3{0, equator_radius_m + 10, 0}));
  }
}

TEST_F(LayoutFile, KeepsNumbersBeamIdsAndMounts) {
  const Antenna listed = read_offsets("Name Number BeamID E N U mount\nA 12 1.0 0 0 0 nasmyth-l\n").antennas.at(0);
  EXPECT_EQ(std::tuple(listed.name, listed.number, listed.type, listed.mount),
            std::tuple("A", 12, 1, Mount::nasmyth_left));
  EXPECT_EQ(read_offsets("id e n\n7 0 0\n").antennas.at(0).number, 7);
  EXPECT_EQ(read_offsets("id e n\nM7 0 0\n").antennas.at(0).number, std::nullopt);
  EXPECT_EQ(read_offsets("station name e n\nP A 0 0\n").antennas.at(0).name, "A");
  EXPECT_EQ(read_offsets("0 0 0 31 A X-Y\n").antennas.at(0).mount, Mount::fixed);
  EXPECT_EQ(read_offsets("0 0 0 31 CS001HBA0 X-Y\n99 0 0 25 B ALT-AZ\n").antennas.at(0).mount, Mount::fixed);
}

TEST_F(LayoutFile, RefusesASiteThatTheFileContradicts) {
  const Geodetic karoo{21.4 * degree, -30.7 * degree, 1000};
  for (const auto& [text, message] :
       Refusals{{"lon lat\n21.4 30.7\n", "correct longitude_deg and latitude_deg"},
                {"lon lat\n24.4 -30.7\n", "km from the given site"},
                {"# COFA=-67.75,-23.02\n0 0 0\n", "its COFA is far from the given site"},
                {"21.41 -30.71 1000\n21.42 -30.72 1000\n", "seem to be longitudes and latitudes"}}) {
    EXPECT_THAT(refusal([&, &file = text] { read(file, {karoo, {}}); }), HasSubstr(message));
  }
  write("position.txt", "116.7 -26.8\n");
  EXPECT_THAT(refusal([&] {
                read_layout(write("layout.txt", "0 0\n"), {karoo, {}});
              }),
              HasSubstr("position.txt beside it"));
}

TEST_F(LayoutFile, TakesXyzOffsetsAlongTheAxesThatMakeTheArrayLevel) {
  const std::string earth_centred = "x,y,z\n0,0,0\n1,100,0\n0,0,200\n";
  EXPECT_THAT(read_offsets(earth_centred).antennas.at(1).itrf_m, is_at(100, 0, 1));
  EXPECT_THAT(read_offsets("x,y,z\n0,0,0\n100,0,1\n0,200,0\n").antennas.at(1).itrf_m, is_at(100, 0, 1));
  EXPECT_THAT(read_offsets(earth_centred, OffsetAxes::east_north_up).antennas.at(1).itrf_m, is_at(1, 100, 0));
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("along Earth-centred axes"), HasSubstr("as east, north and up")));
}

TEST_F(LayoutFile, WarnsOfAFlatArrayThatLeavesTheGroundAndOfASharedPlace) {
  EXPECT_EQ(read_offsets("0 0\n700000 0\n0 0\n").antennas.size(), 3U);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("line 2: the antenna is at a height of 38 km"),
                                            HasSubstr("line 3: the antenna is in the same place as that on line 1")));
}

TEST_F(LayoutFile, RefusesWhatItWouldMisread) {
  for (const auto& [text, message] :
       Refusals{{"# nothing\n", "has no antennas"},
                {"0 0 0\n1 2 x\n", "line 2, column 3 (z or up): 'x' is not a finite number"},
                {"0 0 0\n1 nan 0\n", "line 2, column 2 (y or north): 'nan' is not a finite number"},
                {"0;0;0\n1,5;2;0\n", "line 2, column 1 (x or east): '1,5' is not a finite number; use a decimal point"},
                {"NaN,1,2\n3,4,5\n", "line 1, column 1 (x or east): 'NaN' is not a finite number"},
                {",1,2\n3,4,5\n", "line 1, column 1 (x or east): is empty"},
                {"0,1,2\n#DIV/0!,4,5\n", "line 2, column 1 (x or east): '#DIV/0!' is not a finite number"},
                {"about 7,1,2\n3,4,5\n", "line 2: starts with a number, but line 1 with 'about 7'"},
                {"6378137 0 0 12 A;B\n6378137 9 0 12 C\n", "line 1, column 1"},
                {"name e n\nA 1 2\nTotal 1 2\n", "line 3, column 1 (name): 'Total' sums up the table"},
                {"0 0 0\n1 2\n", "line 2: the row has 2 fields; expected 3, as on line 1"},
                {"east north up\n1 2 3 4\n", "line 2: the row has 4 fields; expected 3, as in the header on line 1"},
                {"0 0 0 12 A\n5 0 0 12 A\n", "line 2: the name 'A' is also on line 1"},
                {"0 0 0 12 A wobbly\n", "column 6 (mount): 'wobbly' is not a mount"},
                {"0 0 0 -12\n", "column 4 (diameter): '-12' is not from 0 to 1000 m"},
                {"6378137 0 0\n10 0 0\n", "line 2: this row and line 1 mix an ITRF position with an offset"},
                {"5000000 0 0\n", "line 1: the position is 5000 km from the origin"},
                {"1 10 0 0\n2 30 5 0\n3 70 9 0\n", "the first column counts the rows"},
                {"1 0 0\n2 120 -35\n3 -300 210\n", "the first column counts the rows"},
                {"lon lat\n0.374 -0.536\n", "seem to be in radians"},
                {"lat lon\n116 -27\n", "line 2: is not on the Earth's surface"},
                {"eest north\n1 2\n", "line 1: is neither an antenna's row nor a header"},
                {"# north esat up\n1 2 0\n", "line 1: is neither an antenna's row nor a header"},
                {"# west south up\n1 2 0\n", "line 1: is neither an antenna's row nor a header"},
                {"# a_km b_km\n1 2\n", "line 1: mentions 'km'"},
                {"east north upp\n1 2 3\n", "column 'upp' is unknown; write 'up'"},
                {"east north diamter\n1 2 3\n", "column 'diamter' is unknown; write 'diameter'"},
                {"east_km north_km up\n1 2 3\n", "column 'up' has no unit"},
                {"# east (miles), north (miles)\n1 2\n", "is in 'miles'; expected m or km"},
                {"# 64 dishes, with baselines in km\n1 2 0\n", "line 1: mentions 'km'"},
                {"5109.2 2006.8 -3239.1\n", "seem to be ITRF in kilometres"},
                {"0 0 0 13.5\n1.2 0.5 0 13.5\n", "narrower than one of its antennas"},
                {"e n u\n0 0 0\n10 0 20000\n", "line 3: the antenna is at a height of 20 km; check"},
                {"# coordsys=UTM\n627789 2453079 5029\n", "coordsys is 'utm'"},
                {"name number e n\nA 3 0 0\nB 3 9 0\n", "line 3: the number 3 is also on line 2"},
                {"name number e n\nA -1 0 0\n", "column 2 (number): '-1' is not a whole number"},
                {"0 0 0\n1 100 0\n0 0 200\n", "level only if its offsets are along Earth-centred axes"},
                {"x y z\n0 0 0\n0 100 0\n", "may be east, north and up or lie along Earth-centred axes"},
                {"0 6378137 0\n", "km from the given site"}}) {
    EXPECT_THAT(refusal([&, &file = text] { read_offsets(file); }), HasSubstr(message));
  }
  EXPECT_THAT(refusal([&] { read("0 0 0\n"); }), HasSubstr("needs a site"));
  EXPECT_THAT(refusal([&] { read("0 0 0\n", {Geodetic{21, -30, 0}, {}}); }), HasSubstr("not on the Earth's surface"));
  EXPECT_THAT(refusal([&] { read_offsets("e n\n0 0\n", OffsetAxes::earth_centred); }), HasSubstr("cannot be Earth-"));
}

TEST_F(LayoutFile, TakesAntennasUpToItsLimit) {
  std::string text;
  for (int k = 0; k < 65536; ++k) text += std::to_string(k % 256 * 10) + " " + std::to_string(k / 256 * 10) + "\n";
  EXPECT_EQ(read_offsets(text).antennas.size(), 65536U);
  EXPECT_THAT(refusal([&] { read_offsets(text + "1 1\n"); }), HasSubstr("line 65537: more than the limit"));
}

TEST_F(LayoutFile, ReadsAnUntidyFileAsTheCleanOne) {
  for (const std::string clean : {"6378147.5,-100,0,13.5,A,ALT-AZ\n6378147,100,2e1,25,B,X-Y\n",
                                  "name,east,north,up,diameter\nA,-10.5,20,0,12\nB,30,-4e2,1,12\n"}) {
    const auto expected = values_of(read_offsets(clean));
    ASSERT_EQ(expected.size(), 2U);
    for (const std::string& text : untidy_forms(clean)) {
      SCOPED_TRACE(text);
      EXPECT_EQ(values_of(read_offsets(text)), expected);
    }
  }
}

using PublicArrays = PublicDataTest;

constexpr Geodetic hera{21.4283 * degree, -30.7215 * degree, 1052};

double steepest_height_m(const Telescope& telescope) {
  const double centre_m = to_geodetic(telescope.centre_itrf_m).height_m;
  double most_m = 0;
  for (const Antenna& a : telescope.antennas)
    most_m = std::max(most_m, std::abs(to_geodetic(a.itrf_m).height_m - centre_m));
  return most_m;
}

TEST_F(PublicArrays, ItrfTablesStandAtTheirObservatories) {
  for (const auto& [name, antennas, longitude_deg, latitude_deg, mount] :
       {std::tuple{"meerkat", 64, 21.44, -30.71, Mount::alt_azimuth},
        {"vlaa", 27, -107.62, 34.08, Mount::alt_azimuth},
        {"lofar_nl", 57, 6.87, 52.91, Mount::fixed},
        {"skamid197", 197, 21.44, -30.71, Mount::alt_azimuth}}) {
    SCOPED_TRACE(name);
    const Telescope telescope = read_layout(root / "arrays" / (std::string(name) + ".itrf.txt"));
    EXPECT_EQ(telescope.name, name);
    EXPECT_EQ(std::ssize(telescope.antennas), antennas);
    EXPECT_EQ(telescope.antennas.back().mount, mount);
    EXPECT_NEAR(to_geodetic(telescope.centre_itrf_m).longitude_rad / degree, longitude_deg, 0.1);
    EXPECT_NEAR(to_geodetic(telescope.centre_itrf_m).latitude_rad / degree, latitude_deg, 0.1);
  }
  EXPECT_THAT(warnings.lines(), IsEmpty());
}

TEST_F(PublicArrays, CsvTablesNeedASiteAndAreLevelThere) {
  for (const auto& [name, antennas, site] : {std::tuple{"hera_ant_pos.csv", 350, hera},
                                             {"antenna_layout_hera_phase1.csv", 39, hera},
                                             {"mwa_128T_layout.csv", 128, {116.671 * degree, -26.703 * degree, 378}}}) {
    SCOPED_TRACE(name);
    const std::filesystem::path path = root / "arrays" / name;
    EXPECT_THAT(refusal([&] { read_layout(path); }), HasSubstr("needs a site"));
    const Telescope telescope = read_layout(path, {site, {}});
    EXPECT_EQ(std::ssize(telescope.antennas), antennas);
    EXPECT_LT(steepest_height_m(telescope), 20);
  }
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("hera_ant_pos.csv: x, y and z are taken along Earth-centred")));
}

TEST_F(PublicArrays, TheLayoutOfEveryOskarFolderIsRead) {
  for (const auto& [name, antennas] : {std::pair{"meerkat", 64},
                                       {"SKA-LOW-AA4.ska-ost-array-config-2.3.1", 512},
                                       {"SKA-LOW-AAstar.ska-ost-array-config-2.3.1", 307},
                                       {"SKA-MID-AA4.ska-ost-array-config-2.3.1", 197},
                                       {"mwa.phase1", 128},
                                       {"lofar", 134},
                                       {"vla.c", 27},
                                       {"skalowmini", 30},
                                       {"oskar-example", 30}}) {
    const std::filesystem::path folder = root / "arrays" / (std::string(name) + ".tm");
    double longitude_deg = 0;
    double latitude_deg = 0;
    std::ifstream(folder / "position.txt") >> longitude_deg >> latitude_deg;
    const Geodetic site{longitude_deg * degree, latitude_deg * degree, 0};
    EXPECT_EQ(std::ssize(read_layout(folder / "layout.txt", {site, {}}).antennas), antennas) << name;
  }
  EXPECT_THAT(warnings.lines(), testing::Contains(testing::AllOf(HasSubstr("lofar.tm"), HasSubstr("height of 38 km"))));
}

}  // namespace
}  // namespace fringekit::test
