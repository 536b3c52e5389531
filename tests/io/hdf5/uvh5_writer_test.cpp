#include <algorithm>
#include <random>

#include "fringekit/astro/geodetic.hpp"
#include "fringekit/io/visibilities.hpp"
#include "io/hdf5/file.hpp"
#include "io/scratch.hpp"

namespace fringekit::test {
namespace {

using enum Correlation;
using testing::HasSubstr;

constexpr int antennas = 300;

VisibilityHeader make_header(std::int64_t rows, std::int64_t channels) {
  VisibilityHeader header;
  const Geodetic site{0.4, -0.5, 1000};
  header.telescope = {"Tromsø", to_itrf(site), {}};
  for (int k = 0; k < antennas; ++k) {
    header.telescope.antennas.push_back(
        {std::to_string(k) + "E", enu_to_itrf(site, {400.0 * k, -7.0 * k, 0}), 15, static_cast<Mount>(k % 3)});
  }
  header.phase_centre = Direction{1.5, -0.75};
  header.earth = {0.25, 1e-6, -2e-6};
  header.rows = rows;
  for (int k = 0; k < channels; ++k) header.frequency_hz.push_back(1e9 + 1e6 * k);
  header.channel_width_hz.assign(channels, 1e6);
  header.correlations = {xx, xy, yx, yy};
  header.history = "two\nlines";
  return header;
}

// Every value follows from its absolute indices, so any rectangle can be made again for comparison.
template <class Real>
VisibilityBlock<Real> make_block(const BlockRange& range, bool flags = true) {
  VisibilityBlock<Real> block;
  block.range = range;
  for (auto row = static_cast<int>(range.first_row); row < range.first_row + range.rows; ++row) {
    const double x = row;
    block.rows.push_back({row % antennas, 299, {2460000.5, row % 8 / 8.0}, 8, {x, -2 * x, 3}, {0.5, {1, -1}, x / 1e6}});
    for (auto channel = range.first_channel; channel < range.first_channel + range.channels; ++channel) {
      for (int k = 0; k < 4; ++k) {
        block.vis.emplace_back(row + 0.1, 4 * channel + k);
        if (!flags) continue;
        block.weight.push_back(static_cast<float>(row + channel));
        block.flagged.push_back((row + channel + k) % 3 == 0);
      }
    }
  }
  return block;
}

struct Uvh5Writer : ScratchTest {
  std::unique_ptr<VisibilitySink> begin(const VisibilityHeader& header, bool overwrite = true) {
    auto sink = create_visibilities(path, overwrite);
    sink->begin(header);
    return sink;
  }

  template <class Real>
  void expect_round_trip(std::int64_t rows, std::int64_t channels, std::int64_t tile_rows, std::int64_t tile_channels) {
    VisibilityHeader header = make_header(rows, channels);
    header.precision = sizeof(Real) == 8 ? FloatWidth::double_precision : FloatWidth::single_precision;
    std::vector<BlockRange> tiles;
    for (std::int64_t row = 0; row < rows; row += tile_rows) {
      for (std::int64_t channel = 0; channel < channels; channel += tile_channels) {
        tiles.push_back({row, std::min(tile_rows, rows - row), channel, std::min(tile_channels, channels - channel)});
      }
    }
    std::shuffle(tiles.begin(), tiles.end(), std::mt19937(1));
    const auto sink = begin(header);
    for (const BlockRange& tile : tiles) sink->write(make_block<Real>(tile));
    sink->finish();

    const auto source = std::move(open_visibilities(path).parts.at(0));
    EXPECT_EQ(source->header().precision, header.precision);
    VisibilityBlock<Real> got;
    for (const BlockRange& range : {BlockRange{0, rows, 0, channels}, BlockRange{rows / 2, 1, channels / 2, 1}}) {
      source->read(range, got);
      const auto expected = make_block<Real>(range);
      EXPECT_TRUE(got.vis == expected.vis);
      EXPECT_TRUE(got.weight == expected.weight);
      EXPECT_TRUE(got.flagged == expected.flagged);
      EXPECT_TRUE(std::ranges::equal(got.rows, expected.rows, [](const VisibilityRow& a, const VisibilityRow& b) {
        return a.antenna1 == b.antenna1 && a.antenna2 == b.antenna2 && a.time.fraction == b.time.fraction &&
               a.uvw_m == b.uvw_m && a.centre.frame_angle_rad == b.centre.frame_angle_rad;
      }));
    }
  }

  const std::filesystem::path path = folder / "out.uvh5";
};

TEST_F(Uvh5Writer, BlocksOfAnyShapeAndOrderReadBack) {
  for (const auto& [rows, channels, tile_rows, tile_channels] :
       {std::array{1, 1, 1, 1}, {101, 13, 7, 13}, {101, 13, 40, 5}, {40001, 3, 40001, 2}, {3, 20000, 2, 20000}}) {
    SCOPED_TRACE(rows);
    expect_round_trip<float>(rows, channels, tile_rows, tile_channels);
    expect_round_trip<double>(rows, channels, tile_rows, tile_channels);
  }
}

TEST_F(Uvh5Writer, TheHeaderReadsBack) {
  VisibilityHeader header = make_header(1, 2);
  for (const bool drift : {false, true}) {
    if (drift) header.phase_centre.reset();
    if (drift) header.correlations = {rr, ll, rl, lr};
    const auto sink = begin(header);
    sink->write(make_block<float>({0, 1, 0, 2}));
    sink->finish();
    const VisibilityHeader got = open_visibilities(path).parts.at(0)->header();
    EXPECT_EQ(got.telescope.name, header.telescope.name);
    EXPECT_EQ(got.history, header.history);
    EXPECT_EQ(got.correlations, header.correlations);
    EXPECT_EQ(got.frequency_hz, header.frequency_hz);
    EXPECT_EQ(got.earth.polar_y_rad, header.earth.polar_y_rad);
    EXPECT_EQ(got.phase_centre.value_or(Direction{}).ra_rad, drift ? 0 : 1.5);
    for (int k = 0; k < antennas; ++k) {
      const Antenna& antenna = got.telescope.antennas.at(k);
      EXPECT_EQ(antenna.name, header.telescope.antennas[k].name);
      EXPECT_EQ(antenna.mount, header.telescope.antennas[k].mount);
      EXPECT_THAT(antenna.itrf_m, testing::Pointwise(testing::DoubleNear(1e-6), header.telescope.antennas[k].itrf_m));
    }
  }
}

TEST_F(Uvh5Writer, StoresTheOppositeBaselineAndCountsItsRows) {
  const auto sink = begin(make_header(600, 2));
  sink->write(make_block<double>({0, 600, 0, 2}, false));
  sink->finish();
  const auto file = detail::hdf5::File::open(path);
  EXPECT_EQ(file.dataset("Header/uvw_array").values<double>().at(3), -1);
  EXPECT_EQ(file.dataset("Data/visdata").values<std::complex<float>>().at(9), std::complex(1.1F, -1.0F));
  EXPECT_EQ(file.dataset("Header/Ntimes").number(), 8);
  EXPECT_EQ(file.dataset("Header/Nbls").number(), 300);
  EXPECT_EQ(file.dataset("Header/Nants_data").number(), 300);
  EXPECT_EQ(file.dataset("Data/nsamples").constant(), 1.0);
  EXPECT_EQ(file.dataset("Data/flags").constant(), 0.0);
}

TEST_F(Uvh5Writer, BlocksWithoutFlagsMixWithThoseThatHaveThem) {
  const auto sink = begin(make_header(2, 1));
  sink->write(make_block<float>({1, 1, 0, 1}, false));
  sink->write(make_block<float>({0, 1, 0, 1}));
  sink->finish();
  VisibilityBlock<float> got;
  open_visibilities(path).parts.at(0)->read({0, 2, 0, 1}, got);
  EXPECT_THAT(got.weight, testing::ElementsAre(0, 0, 0, 0, 1, 1, 1, 1));
  EXPECT_THAT(got.flagged, testing::ElementsAre(1, 0, 0, 1, 0, 0, 0, 0));
}

TEST_F(Uvh5Writer, AnUnfinishedFileLeavesTheOldOneAlone) {
  std::ofstream(path) << "old";
  EXPECT_THAT(refusal([&] { create_visibilities(path, false); }), HasSubstr("already exists"));
  auto sink = begin(make_header(2, 1));
  sink->write(make_block<float>({0, 1, 0, 1}));
  EXPECT_THAT(refusal<Error>([&] { sink->finish(); }), HasSubstr("1 of the 2"));
  sink.reset();
  EXPECT_EQ(bytes_of(path), "old");
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(Uvh5Writer, RefusesWhatItCannotStore) {
  EXPECT_THAT(refusal([&] { create_visibilities(folder / "none" / "a.uvh5", false); }), HasSubstr("cannot be written"));
  EXPECT_THAT(refusal([&] { begin(make_header(0, 1)); }), HasSubstr("at least one row"));
  EXPECT_THAT(refusal([&] { begin(make_header(std::int64_t{1} << 50, 64)); }), HasSubstr("its disk has only"));
  auto block = make_block<float>({0, 2, 0, 1});
  EXPECT_THAT(refusal<Error>([&] { create_visibilities(path, false)->write(block); }), HasSubstr("out of turn"));
  EXPECT_THAT(refusal<ShapeError>([&] { begin(make_header(1, 1))->write(block); }), HasSubstr("not within 1 rows"));
  block.rows[1].antenna2 = antennas;
  EXPECT_THAT(refusal([&] { begin(make_header(2, 1))->write(block); }), HasSubstr("the telescope has 300"));
  block.vis.pop_back();
  EXPECT_THAT(refusal<ShapeError>([&] { begin(make_header(2, 1))->write(block); }), HasSubstr("vis has 7 values"));
  EXPECT_EQ(files_in_folder(), 0);
}

}  // namespace
}  // namespace fringekit::test
