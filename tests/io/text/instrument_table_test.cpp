#include "fringekit/io/beam.hpp"
#include "fringekit/io/instrument.hpp"
#include "io/instrument/pointing_table.hpp"
#include "io/text/fixture.hpp"

namespace fringekit::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pointwise;

class InstrumentTable : public TextTest {
 protected:
  void SetUp() override {
    for (const auto& [name, number] : {std::pair{"M0", 10}, {"M1", 4}, {"S0", 7}}) {
      telescope.antennas.emplace_back().name = name;
      telescope.antennas.back().number = number;
    }
  }

  /// The frequencies in MHz, and then the SEFDs.
  std::vector<double> sefds(const std::string& text) const {
    const Noise noise = read_sefd_table(write("sefd.txt", text), telescope);
    std::vector<double> values = noise.frequency_hz;
    for (double& value : values) value /= 1e6;
    values.insert(values.end(), noise.table_sefd_jy.begin(), noise.table_sefd_jy.end());
    return values;
  }

  /// The first row, in katbeam's order and units.
  std::vector<double> taper(const std::string& text) const {
    const CosineTaperBeam beam = read_cosine_taper(write("taper.txt", text));
    const auto& [h, v] = beam.lobes.at(0);
    std::vector<double> values{beam.frequency_hz.at(0) / 1e6};
    for (const auto& pair : {h.squint_rad, v.squint_rad, h.fwhm_rad, v.fwhm_rad}) {
      for (const double angle_rad : pair) values.push_back(angle_rad / degree * 60);
    }
    return values;
  }

  std::vector<double> pointing_arcsec(const std::string& text) const {
    std::vector<double> values;
    for (const auto& pair : detail::read_pointing_table(write("pointing.txt", text), telescope)) {
      for (const double angle_rad : pair) values.push_back(angle_rad / arcsecond);
    }
    return values;
  }

  static auto are(const std::vector<double>& values) { return Pointwise(DoubleNear(1e-9), values); }

  Telescope telescope;
};

TEST_F(InstrumentTable, SefdsComeInAnyOrderAndUnit) {
  for (const char* text :
       {"9e8 400\n1.1e9 500\n", "1.1e9 500\n9e8 400\n", "# sefd_jy frequency_mhz\n400 900\n500 1100\n",
        "# Frequency (GHz)  SEFD (kJy)\n0.9 0.4\n1.1 0.5\n", "freq,MeerKAT\nMHz,Jy\n900,400\n1100,500\n",
        "# MHz Jy\n900 400\n1100 500\n", "# MeerKAT SEFD\n9e8 400\n1.1e9 500\n", "sefd,channel_ghz\n400,0.9\n500,1.1\n",
        "# Frequencies in MHz\n900 400\n1100 500\n"}) {
    EXPECT_THAT(sefds(text), are({900, 1100, 400, 500})) << text;
  }
  for (const char* text : {"S* freq_mhz M[01]\n3 900 5\n", "# nu_ghz, sefd_S* (mJy), sefd (Jy)\n0.9, 3000, 5\n",
                           "9e8 5 5 3\n", "frequency [Ss]* *\n9e8 3 5\n"}) {
    EXPECT_THAT(sefds(text), are({900, 5, 5, 3})) << text;
  }
  EXPECT_THAT(warnings.lines(), IsEmpty());
  for (const std::string& text : untidy_forms("band,Tsys,SEFD,sefd_err,Freq_MHz\nL,20,400,3,900\n")) {
    EXPECT_THAT(sefds(text), are({900, 400})) << text;
  }
  EXPECT_THAT(warnings.lines(), testing::Each(HasSubstr("are ignored: 'band', 'Tsys', 'sefd_err'")));
}

TEST_F(InstrumentTable, SefdsThatWouldBeMisreadAreRefused) {
  for (const auto& [text, message] :
       Refusals{{"900 400\n", "line 1: 900 Hz is not a radio frequency"},
                {"frequency_mhz sefd\n9e8 400\n", "line 2: 9e+14 Hz is not a radio frequency"},
                {"freq tsys\n9e8 20\n", "no column for antenna M0"},
                {"freq_MHz A/T\n900 6.9\n", "the SEFD in Jy is 2761 times Tsys"},
                {"freq_MHz G/T\n900 6.9\n", "the SEFD in Jy is 2761 times Tsys"},
                {"antenna sefd\nM0 400\nM1 400\nS0 100\n", "give each a column instead"},
                {"freq, sefd (K)\n9e8, 20\n", "is in 'k'; expected Jy or mJy"},
                {"freq M*\n9e8 20\n", "no column for antenna S0"},
                {"freq sefd_x sefd_y\n9e8 20 21\n", "several columns of SEFDs"},
                {"1e9 1 2\n", "has 2 columns of SEFDs"},
                {"freq m* s*\n1e9 1 2\n2e9 1\n", "line 3: the row has 2 fields; expected 3"},
                {"1e9 1\n3e9 1\n2e9 1\n", "line 3: expected frequencies that rise"},
                {"1e9 -1\n", "line 1: expected SEFDs of 0 Jy or more"}}) {
    EXPECT_THAT(refusal([&, &bad = text] { sefds(bad); }), HasSubstr(message));
  }
}

TEST_F(InstrumentTable, ATapersColumnsComeInAnyOrderAndUnit) {
  const std::string names = "freq,Hx squint,Hy squint,Vx squint,Vy squint,Hx fwhm,Hy fwhm,Vx fwhm,Vy fwhm\n";
  const std::string row = "900,0.6,1.2,1.8,2.4,90,96,102,108\n";
  const std::string in_degrees = "0.9,0.01,0.02,0.03,0.04,1.5,1.6,1.7,1.8\n";
  const std::string units = "GHz,deg,deg,deg,deg,deg,deg,deg,deg\n";
  const std::string shuffled =
      "# Vy_fwhm_deg note Vx_fwhm_deg Hy_fwhm_deg Hx_fwhm_deg Vy_squint_arcmin Vx_squint_arcmin Hy_squint_arcsec "
      "Hx_squint_arcsec freq_Hz\n1.8 good 1.7 1.6 1.5 2.4 1.8 72 36 9e8\n";
  const std::string with_units = names + units + in_degrees;
  for (const std::string& text : {row, names + row, with_units, replaced(with_units, ",", " "), shuffled}) {
    EXPECT_THAT(taper(text), are({900, 0.6, 1.2, 1.8, 2.4, 90, 96, 102, 108})) << text;
  }
  for (const auto& [text, message] :
       Refusals{{replaced(names, "Hy sq", "Hy s") + row, "has no column 'Hy squint'"},
                {names + in_degrees, "is not a radio frequency"},
                {names + replaced(row, "900", "9e8"), "is not a radio frequency"},
                {names + replaced(in_degrees, "0.9", "900"), "no dish has so narrow a beam"}}) {
    EXPECT_THAT(refusal([&, &bad = text] { taper(bad); }), HasSubstr(message));
  }
}

TEST_F(InstrumentTable, PointingOffsetsGoToTheAntennasThatTheyName) {
  for (const char* text :
       {"60 120\n0 0\n-30 6\n", "# l m\n60 120\n0 0\n-30 6\n", "# m_arcmin l_arcmin\n2 1\n0 0\n0.1 -0.5\n",
        "# arcmin arcmin\n1 2\n0 0\n-0.5 0.1\n", "# Offsets in arcmin\n1 2\n0 0\n-0.5 0.1\n",
        "antenna,m,l,wind\ns0,6,-30,3\nM0,120,60,4\nM1,0,0,5\n", "# number l m\n4 0 0\n7 -30 6\n10 60 120\n",
        "0 0 M1\n60 120 M0\n-30 6 S0\n"}) {
    EXPECT_THAT(pointing_arcsec(text), are({60, 120, 0, 0, -30, 6})) << text;
  }
  for (const auto& [text, message] :
       Refusals{{"# az el\n1 2\n3 4\n5 6\n", "along other axes"},
                {"name l m\nM0 1 2\nM1 1 2\nX9 1 2\n", "line 4: the telescope has no antenna"},
                {"name l m\nM0 1 2\nM1 1 2\nM1 1 2\n", "line 4: antenna 'M1' has an earlier"},
                {"l_deg m\n1 2\n3 4\n5 6\n", "column 'm' has no unit"},
                {"1 2\n", "has 1 rows; expected 3"}}) {
    EXPECT_THAT(refusal([&, &bad = text] { pointing_arcsec(bad); }), HasSubstr(message));
  }
}

TEST_F(InstrumentTable, AStationsOwnFileFollowsItsHeadingButAFolderIsOskars) {
  const std::string text = "# name north_cm east_cm\na 150 -25\n";
  EXPECT_THAT(read_station(write("station.txt", text)).elements.at(0).position_m, ElementsAre(-0.25, 1.5, 0));
  for (const auto& [bad, message] :
       Refusals{{"# north east\n1 2\n", "has east in column 2, but OSKAR reads the columns by their order"},
                {"# east_km north_km\n1 2\n", "a unit for east that OSKAR would pass over"},
                {"# Units: km\n1 2\n", "a unit for east that OSKAR would pass over"},
                {"# east north up diameter\n1 2 0 35\n", "'diameter' would be read as east error"}}) {
    write("station/layout.txt", bad);
    EXPECT_THAT(refusal([&] { read_station(folder / "station"); }), HasSubstr(message));
  }
  write("station/layout.txt", "1 2\n");
  write("station/gain_phase.txt", "# gain, phase (rad)\n1 0.5\n");
  EXPECT_THAT(refusal([&] { read_station(folder / "station"); }), HasSubstr("a unit for phase"));
}

}  // namespace
}  // namespace fringekit::test
