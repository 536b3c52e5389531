#include <cmath>
#include <cstdlib>
#include <numeric>

#include "fringekit/core/constants.hpp"
#include "fringekit/io/visibilities.hpp"
#include "io/hdf5/draft.hpp"
#include "io/scratch.hpp"
#include "support/warnings.hpp"

namespace fringekit::test {
namespace {

using enum Correlation;
using testing::ElementsAre;
using testing::HasSubstr;

// The oldest layout, with antenna numbers that are not indices and rows that go back in time.
Draft old_file() {
  Draft draft;
  draft.set("Header/telescope_name", "pair");
  draft.set("Header/longitude", 0.0);
  draft.set("Header/latitude", 0.0);
  draft.set("Header/altitude", 10);
  draft.set<std::int64_t>("Header/antenna_numbers", {3}, {700, 5, 31});
  draft.set<std::string>("Header/antenna_names", {3}, {"a", "bb", "unused"});
  draft.set("Header/antenna_positions", {3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  draft.set("Header/Nblts", 2);
  draft.set("Header/freq_array", {1, 2}, {2e8, 1e8});
  draft.set("Header/channel_width", -1e5);
  draft.set<std::int32_t>("Header/polarization_array", {2}, {-5, -7});
  draft.set("Header/vis_units", "Jy");
  draft.set("Header/phase_type", "phased");
  draft.set("Header/phase_center_ra", 1);
  draft.set("Header/phase_center_dec", -0.5);
  draft.set<std::int32_t>("Header/ant_1_array", {2}, {5, 700});
  draft.set<std::int32_t>("Header/ant_2_array", {2}, {700, 5});
  draft.set("Header/time_array", {2}, {2460000.75, 2460000.25});
  draft.set("Header/integration_time", {2}, {8, 16});
  draft.set("Header/uvw_array", {2, 3}, {1, 2, 3, 4, 5, 6});
  draft.set<std::complex<float>>("Data/visdata", {2, 1, 2, 2}, {0, 1, 2, 3, 4, 5, {6, 1}, {7, -2}});
  draft.set<std::uint8_t>("Data/flags", {2, 1, 2, 2}, {0, 0, 0, 0, 0, 0, 0, 1});
  draft.set("Data/nsamples", {2, 1, 2, 2}, {1, 1, 1, 1, 1, 1, 0.5, 3});
  return draft;
}

void add_centre(Draft& draft, const std::string& id, const std::string& type, double ra) {
  const std::string key = "Header/phase_center_catalog/" + id + "/cat_";
  draft.set(key + "type", type);
  draft.set(key + "lon", ra);
  draft.set(key + "lat", 0.25);
}

struct Uvh5Reader : ScratchTest {
  // The last row's last channel goes to `block`.
  VisibilityHeader read() {
    draft.save(folder / "in.uvh5");
    const auto source = std::move(open_visibilities(folder / "in.uvh5").parts.at(0));
    source->read({1, 1, 1, 1}, block);
    return source->header();
  }
  std::string fault() {
    std::string message = refusal([&] { read(); });
    draft = old_file();
    return message;
  }

  Draft draft = old_file();
  VisibilityBlock<double> block;
  CapturedWarnings warnings;
};

TEST_F(Uvh5Reader, ReadsTheOldLayoutIntoTheModelsConvention) {
  const VisibilityHeader header = read();
  EXPECT_EQ(header.telescope.antennas.at(1).name, "bb");
  EXPECT_EQ(header.telescope.antennas.at(1).itrf_m, (Vector3{6378137 + 10 + 4, 5, 6}));
  EXPECT_THAT(header.frequency_hz, ElementsAre(2e8, 1e8));
  EXPECT_THAT(header.channel_width_hz, ElementsAre(1e5, 1e5));
  EXPECT_THAT(header.correlations, ElementsAre(xx, xy));
  EXPECT_EQ(header.phase_centre.value().dec_rad, -0.5);
  const VisibilityRow& row = block.rows.at(0);
  EXPECT_EQ(row.antenna1, 0);
  EXPECT_EQ(row.antenna2, 1);
  EXPECT_EQ(row.time.day, 2459999.5);
  EXPECT_EQ(row.time.fraction, 0.75);
  EXPECT_EQ(row.integration_s, 16);
  EXPECT_EQ(row.uvw_m, (Vector3{-4, -5, -6}));
  EXPECT_THAT(block.vis, ElementsAre(std::complex(6.0, -1.0), std::complex(7.0, 2.0)));
  EXPECT_THAT(block.weight, ElementsAre(0.5, 3));
  EXPECT_THAT(block.flagged, ElementsAre(0, 1));
  EXPECT_THAT(warnings.lines(), ElementsAre());
}

TEST_F(Uvh5Reader, AnXFeedThatPointsEastIsY) {
  draft.set("Header/x_orientation", "EAST");
  EXPECT_THAT(read().correlations, ElementsAre(yy, yx));
  draft.remove("Header/x_orientation");
  draft.set<std::string>("Header/feed_array", {3, 2}, {"x", "y", "x", "y", "y", "x"});
  draft.set("Header/feed_angle", {3, 2}, {pi / 2, 0, pi / 2, 0, 0, pi / 2});
  EXPECT_THAT(read().correlations, ElementsAre(yy, yx));
  draft.set("Header/feed_angle", {3, 2}, {1, 2, 1, 2, 2, 1});
  EXPECT_THAT(read().correlations, ElementsAre(xx, xy));
  EXPECT_THAT(read().beam_fault, HasSubstr("not at right angles"));
  EXPECT_EQ(read().telescope.antennas.at(2).feed_angle_rad, 1);
}

TEST_F(Uvh5Reader, TheSumConventionIsDoubledAndOtherUnitsAreNamed) {
  draft.set("Header/pol_convention", "sum");
  draft.set("Header/vis_units", "uncalib");
  EXPECT_EQ(read().unit, "uncalib");
  EXPECT_EQ(block.vis.at(0), std::complex(12.0, -2.0));
}

TEST_F(Uvh5Reader, KeepsTheAntennasNumbersAndMounts) {
  EXPECT_EQ(read().telescope.antennas.at(0).mount, Mount::unknown);
  draft.set<std::string>("Header/mount_type", {3}, {"x-y", "alt-az+nasmyth-l", "orbiting"});
  const std::vector<Antenna> antennas = read().telescope.antennas;
  EXPECT_EQ(antennas.at(0).mount, Mount::x_y);
  EXPECT_EQ(antennas.at(1).mount, Mount::nasmyth_left);
  EXPECT_EQ(antennas.at(2).mount, Mount::unknown);
  EXPECT_EQ(std::ranges::count(antennas, 700, &Antenna::number), 1);
  draft.set<std::string>("Header/mount_type", {3}, {"x-y", "x-y", "x-y"});
  EXPECT_EQ(read().telescope.antennas.at(0).mount, Mount::fixed);
}

TEST_F(Uvh5Reader, TakesThePhaseCentreThatTheRowsUse) {
  add_centre(draft, "0", "unprojected", 0);
  add_centre(draft, "7", "sidereal", 2);
  draft.set<std::int32_t>("Header/phase_center_id_array", {2}, {7, 7});
  EXPECT_EQ(read().phase_centre.value().ra_rad, 2);
  draft.set<std::int32_t>("Header/phase_center_id_array", {2}, {0, 0});
  EXPECT_FALSE(read().phase_centre);
  draft.set<std::int32_t>("Header/phase_center_id_array", {2}, {7, 0});
  draft.save(folder / "two.uvh5");
  const VisibilitySet set = open_visibilities(folder / "two.uvh5");
  ASSERT_EQ(set.parts.size(), 2);
  EXPECT_EQ(set.parts[1]->header().field, 7);
  EXPECT_EQ(set.parts[1]->header().phase_centre.value().ra_rad, 2);
  set.parts[0]->read({0, 1, 1, 1}, block);
  EXPECT_EQ(block.vis.at(0), std::complex(6.0, -1.0));
}

TEST_F(Uvh5Reader, TakesACatalogueWrittenAsJson) {
  const std::string key = "Header/phase_center_catalog/";
  draft.set(key + "sun", R"({"cat_id": 1, "cat_type": "ephem", "cat_lon": [1, 2], "cat_lat": [0, 0]})");
  draft.set(key + "3C286", R"({"cat_id": 4, "cat_type": "sidereal", "cat_lon": 2, "cat_lat": 0.5, "cat_pm_ra": null})");
  draft.set<std::int32_t>("Header/phase_center_id_array", {2}, {4, 4});
  const VisibilityHeader header = read();
  EXPECT_EQ(header.field_name, "3C286");
  EXPECT_EQ(header.phase_centre.value().dec_rad, 0.5);
  draft.set(key + "sun", "{");
  EXPECT_THAT(fault(), HasSubstr("sun: is not"));
}

TEST_F(Uvh5Reader, RefusesWhatItWouldMisread) {
  add_centre(draft, "0", "ephem", 0);
  EXPECT_THAT(fault(), HasSubstr("type 'ephem'"));
  draft.set("Header/phase_center_frame", "gcrs");
  EXPECT_THAT(fault(), HasSubstr("frame 'gcrs'"));
  draft.set("Header/phase_center_dec", -30);
  EXPECT_THAT(fault(), HasSubstr("in radians"));
  draft.set("Header/telescope_frame", "mcmf");
  EXPECT_THAT(fault(), HasSubstr("frame is 'mcmf'"));
}

TEST_F(Uvh5Reader, DamageNamesTheDataset) {
  draft.remove("Header/uvw_array");
  EXPECT_THAT(fault(), HasSubstr("in.uvh5: has no dataset Header/uvw_array"));
  draft.set("Header/uvw_array", {2, 3}, {1, 2, 3, 4, NAN, 6});
  EXPECT_THAT(fault(), HasSubstr("uvw_array: is not finite in row 1"));
  draft.set("Header/Nblts", 3);
  EXPECT_THAT(fault(), HasSubstr("visdata: has shape (2, 1, 2, 2); expected (3, 1, 2, 2)"));
  draft.set("Data/visdata", {2, 1, 2, 2}, std::vector(8, 1.0));
  EXPECT_THAT(fault(), HasSubstr("visdata: is not complex"));
  draft.set<std::int32_t>("Header/ant_2_array", {2}, {700, 6});
  EXPECT_THAT(fault(), HasSubstr("row 1 has antenna 6"));
  draft.set<std::int32_t>("Header/polarization_array", {2}, {-5, -5});
  EXPECT_THAT(fault(), HasSubstr("holds -5 twice"));
  draft.set("Header/freq_array", {2}, {1e8, 0});
  EXPECT_THAT(fault(), HasSubstr("expected positive"));
  draft = {};
  EXPECT_THAT(fault(), HasSubstr("is not UVH5"));
}

struct PublicFile {
  const char* name;
  std::int64_t rows, channels;
  std::size_t antennas;
  bool phased;
  double u_m;                // Of the second row, as h5py reads it,
  std::complex<double> vis;  // and that row's last sample.
};

TEST_F(Uvh5Reader, ReadsRealTelescopesFiles) {
  const char* root = std::getenv("FRINGEKIT_PUBLIC_DATA");
  if (root == nullptr) GTEST_SKIP() << "FRINGEKIT_PUBLIC_DATA is not set";
  const PublicFile files[] = {
      {"simulated_bda_file", 17, 4, 52, false, -65.7, {-19.5302557, 22.0626254}},
      // This is doubled, since pyuvsim has I = XX + YY.
      {"gleam_triangle_spectral_index", 10, 1, 4, false, 28, {2 * 0.0520490, 2 * -0.1039210}},
      {"zen.2458098.45361.HH_downselected", 360, 64, 52, false, 14.6078427, {0, 0}},
      {"zen.2458432.34569", 80, 64, 6, false, -29.1190525, {2653, 13160}},
      {"ata.LoA.C0352.uvh5_60647_62965_9760406_3c286_0001", 406, 16, 42, true, 0.7443026, {0, -7.1548615}}};
  for (const PublicFile& file : files) {
    SCOPED_TRACE(file.name);
    const auto source = std::move(open_visibilities(std::string(root) + "/vis/" + file.name + ".uvh5").parts.at(0));
    const VisibilityHeader& header = source->header();
    EXPECT_EQ(header.rows, file.rows);
    EXPECT_EQ(header.telescope.antennas.size(), file.antennas);
    EXPECT_EQ(header.phase_centre.has_value(), file.phased);
    source->read({0, file.rows, 0, file.channels}, block);
    EXPECT_NEAR(block.rows.at(1).uvw_m[0], -file.u_m, 1e-6);
    EXPECT_LT(std::abs(block.vis.at(2 * file.channels * header.correlations.size() - 1) - std::conj(file.vis)), 1e-6);
    EXPECT_EQ(std::accumulate(block.flagged.begin(), block.flagged.end(), 0), 0);
  }
}

}  // namespace
}  // namespace fringekit::test
