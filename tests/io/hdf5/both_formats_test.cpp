// What UVH5 and Measurement Sets must do alike.

#include "fringekit/astro/geodetic.hpp"
#include "fringekit/io/column.hpp"
#include "fringekit/io/visibilities.hpp"
#include "io/scratch.hpp"
#include "model/compact_source.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t rows = 7;
constexpr std::int64_t channels = 5;
constexpr BlockRange everything{0, rows, 0, channels};

VisibilityHeader header() {
  VisibilityHeader made;
  made.telescope = {"pair", to_itrf({0.3, -0.5, 100}), {}};
  made.telescope.antennas.assign(2, {.name = "dish", .itrf_m = made.telescope.centre_itrf_m, .feed_angle_rad = 0.25});
  made.phase_centre = Direction{1, -0.5};
  made.rows = rows;
  made.frequency_hz = {5e8, 4e8, 3e8, 2e8, 1e8};
  made.channel_width_hz.assign(channels, 1e6);
  made.correlations = {Correlation::ll, Correlation::rl};
  made.polarisation_frame = PolarisationFrame::feeds;
  return made;
}

/// Every value follows from its place in the whole.
VisibilityBlock<float> block_at(const BlockRange& range) {
  VisibilityBlock<float> block;
  block.range = range;
  for (std::int64_t row = range.first_row; row < range.first_row + range.rows; ++row) {
    const auto place = static_cast<double>(row);
    block.rows.push_back({1, 0, {2460000.5, place / 8}, 2 + place, {place, 1, 2}, {}});
    for (std::int64_t k = 2 * range.first_channel; k < 2 * (range.first_channel + range.channels); ++k) {
      block.vis.emplace_back(static_cast<float>(row), static_cast<float>(k));
      block.weight.push_back(static_cast<float>(row * 10 + k));
      block.flagged.push_back((row + k) % 3 == 0 ? 1 : 0);
    }
  }
  return block;
}

void replace_in_file(const std::filesystem::path& path, const std::string& from, const std::string& to) {
  std::string bytes = bytes_of(path);
  ASSERT_NE(bytes.find(from), std::string::npos);
  while (bytes.find(from) != std::string::npos) bytes.replace(bytes.find(from), from.size(), to);
  std::ofstream(path, std::ios::binary) << bytes;
}

class BothFormats : public ScratchTest, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    ScratchTest::SetUp();
    const auto sink = create_visibilities(path, false);
    sink->begin(header());
    for (const BlockRange& range : {BlockRange{3, 4, 3, 2}, {3, 4, 0, 3}, {0, 3, 0, 5}}) sink->write(block_at(range));
    sink->finish();
  }

  VisibilityBlock<float> read(const BlockRange& range) const {
    VisibilityBlock<float> block;
    open_visibilities(path).parts.at(0)->read(range, block);
    return block;
  }

  std::unique_ptr<ModelColumn> subtracting(EarlierRun earlier) const {
    return open_model_column(path, {"DATA", ColumnMode::subtract, earlier, "the data", "a test"});
  }

  void stop_after_three_rows() const {
    const auto column = subtracting(EarlierRun::refuse);
    column->begin();
    column->write(0, block_at({0, 3, 0, channels}));
  }

  std::filesystem::path journal() const { return path.string() + (is_directory(path) ? "/" : ".") + "DATA.journal"; }

  /// A subtraction that was killed after three rows, and again as it was resumed, in the first format of restart.
  void take_stored_sample() const {
    for (const auto& made : {journal(), path}) std::filesystem::remove_all(made);
    std::filesystem::copy(FRINGEKIT_STOPPED_V1, folder,
                          std::filesystem::copy_options::recursive | std::filesystem::copy_options::copy_symlinks);
  }

  const std::filesystem::path path = folder / GetParam();
};

TEST_P(BothFormats, RectanglesInAnyOrderComeBack) {
  for (const BlockRange& range : {everything, BlockRange{2, 3, 1, 3}}) {
    const VisibilityBlock<float> got = read(range), expected = block_at(range);
    EXPECT_EQ(got.vis, expected.vis);
    EXPECT_EQ(got.weight, expected.weight);
    EXPECT_EQ(got.flagged, expected.flagged);
    for (std::int64_t k = 0; k < range.rows; ++k) {
      EXPECT_EQ(got.rows[k].uvw_m, expected.rows[k].uvw_m);
      EXPECT_EQ(got.rows[k].time.fraction, expected.rows[k].time.fraction);
      EXPECT_EQ(got.rows[k].integration_s, expected.rows[k].integration_s);
    }
  }
  const VisibilityHeader got = open_visibilities(path).parts.at(0)->header();
  EXPECT_EQ(got.frequency_hz, header().frequency_hz);
  EXPECT_EQ(got.correlations, header().correlations);
  EXPECT_EQ(got.polarisation_frame, PolarisationFrame::feeds);
  EXPECT_EQ(got.telescope.antennas.at(1).feed_angle_rad, 0.25);
}

TEST_P(BothFormats, ACompactBlockHasFlagsOnlyIfOneIsSet) {
  const VisibilitySet set = open_visibilities(path);
  VisibilityBlock<float> block;
  block.flagged.reserve(100);
  const std::uint8_t* const storage = block.flagged.data();
  for (const BlockRange& range : {everything, BlockRange{1, 1, 0, 1}, {2, 4, 1, 3}}) {
    dynamic_cast<detail::CompactSource&>(*set.parts[0]).read_compact(range, block);
    const VisibilityBlock<float> expected = block_at(range);
    EXPECT_EQ(block.vis, expected.vis);
    EXPECT_EQ(block.weight, expected.weight);
    EXPECT_EQ(block.flagged, range.rows == 1 ? std::vector<std::uint8_t>() : expected.flagged);
  }
  EXPECT_EQ(block.flagged.data(), storage);
}

TEST_P(BothFormats, ACompactBlockHasOneWeightForAllChannelsIfTheFileDoes) {
  VisibilityHeader noisy = header();
  noisy.antenna_sigma_jy = {{0.5F}};
  VisibilityBlock<float> written = block_at(everything), full, compact;
  written.weight.clear();
  const auto sink = create_visibilities(path, true);
  sink->begin(noisy);
  sink->write(written);
  sink->finish();
  const VisibilitySet set = open_visibilities(path);
  set.parts[0]->read(everything, full);
  dynamic_cast<detail::CompactSource&>(*set.parts[0]).read_compact(everything, compact);
  // UVH5 counts samples, and even noise gives each a count of 1.
  const bool has_weights = path.extension() == ".ms";
  EXPECT_EQ(full.weight, std::vector<float>(has_weights ? rows * channels * 2 : 0, 4));
  EXPECT_EQ(compact.weight, std::vector<float>(has_weights ? rows * 2 : 0, 4));
}

TEST_P(BothFormats, AFileThatIsCutShortAfterItWasOpenedIsRefused) {
  const auto sink = create_visibilities(path, true);
  sink->begin(header());
  sink->write(block_at(everything));
  sink->finish();
  const VisibilitySet set = open_visibilities(path);
  resize_file(is_directory(path) ? path / "table.f5_TSM0" : path, 8);
  VisibilityBlock<float> block;
  EXPECT_THROW(set.parts[0]->read(everything, block), InputError);
}

TEST_P(BothFormats, AStoppedSubtractionGoesOnWhereItWas) {
  stop_after_three_rows();
  EXPECT_THAT(refusal([&] { read(everything); }), HasSubstr("DATA is unfinished"));
  {
    const auto column = subtracting(EarlierRun::resume);
    EXPECT_EQ(column->rows_done(), 3);
    column->begin();
    EXPECT_THAT(refusal<Error>([&] { column->write(0, block_at(everything)); }), HasSubstr("out of turn"));
    EXPECT_THAT(refusal<Error>([&] { column->finish(); }), HasSubstr("before all its rows"));
    column->write(0, block_at({3, 4, 0, channels}));
    column->finish();
  }
  EXPECT_THAT(read(everything).vis, testing::Each(std::complex<float>()));
  EXPECT_EQ(subtracting(EarlierRun::resume)->rows_done(), rows);
  EXPECT_EQ(subtracting(EarlierRun::refuse)->rows_done(), 0);
}

TEST_P(BothFormats, ReadersShareAFileAndKeepAnUpdateOut) {
  const VisibilitySet first = open_visibilities(path);
  EXPECT_EQ(read(everything).vis, block_at(everything).vis);
  EXPECT_THAT(refusal([&] { open_model_column(path); }), HasSubstr("another program has it open"));
}

TEST_P(BothFormats, DataAreReplacedOnlyOnRequest) {
  ColumnUpdate update;
  update.column = "data";
  EXPECT_THAT(refusal([&] { open_model_column(path, update); }), HasSubstr("--overwrite"));
  update.overwrite = true;
  EXPECT_EQ(open_model_column(path, update)->visibilities().column, "DATA");
}

TEST_P(BothFormats, AnUpdateKeepsWritersOutAndReadersUntilItIsFinished) {
  const auto column = open_model_column(path);
  column->begin();
  EXPECT_THAT(refusal([&] { read(everything); }), HasSubstr("another program has it open"));
  column->write(0, block_at(everything));
  column->finish();
  EXPECT_THAT(refusal([&] { subtracting(EarlierRun::refuse); }), HasSubstr("another program has it open"));
  VisibilityBlock<float> model;
  open_visibilities(path, "MODEL_DATA").parts.at(0)->read(everything, model);
  EXPECT_EQ(model.vis, block_at(everything).vis);
  column->visibilities().parts.at(0)->read(everything, model);
  EXPECT_EQ(model.vis, block_at(everything).vis);
}

TEST_P(BothFormats, ASubtractionIsNotResumedWithoutItsJournal) {
  stop_after_three_rows();
  replace_in_file(is_directory(path) ? journal() : path, "fringekit journal", "fringekit journey");
  EXPECT_THAT(refusal([&] { subtracting(EarlierRun::resume); }), HasSubstr("missing or damaged"));
  EXPECT_EQ(open_model_column(path, {"DATA", ColumnMode::write, EarlierRun::discard, "", ""})->rows_done(), 0);
}

TEST_P(BothFormats, WhatTheFirstReleaseLeftIsResumed) {
  take_stored_sample();
  EXPECT_THAT(refusal([&] { read(everything); }), HasSubstr("DATA is unfinished"));
  const auto column = subtracting(EarlierRun::resume);
  ASSERT_EQ(column->rows_done(), 3);
  column->begin();
  column->write(0, block_at({3, 4, 0, channels}));
  column->finish();
  EXPECT_THAT(read(everything).vis, testing::Each(std::complex<float>()));
}

TEST_P(BothFormats, ALaterFormatOfRestartIsRefused) {
  stop_after_three_rows();
  const auto resuming = [&] { return refusal([&] { subtracting(EarlierRun::resume); }); };
  replace_in_file(is_directory(path) ? path / "table.dat" : path, "unfinished v2", "unfinished v3");
  EXPECT_THAT(resuming(), testing::ContainsRegex("format .?v3.*the version that made them"));
  EXPECT_THAT(refusal([&] { read(everything); }), HasSubstr("DATA is unfinished"));
  if (is_directory(path)) return;
  take_stored_sample();
  replace_in_file(path, "fringekit change 001", "fringekit change 002");
  EXPECT_THAT(resuming(), HasSubstr("a later fringekit"));
}

INSTANTIATE_TEST_SUITE_P(Uvh5, BothFormats, testing::Values("a.uvh5"));

#ifdef FRINGEKIT_CASACORE
INSTANTIATE_TEST_SUITE_P(MeasurementSet, BothFormats, testing::Values("a.ms"));
#else
TEST(WithoutCasacore, AMeasurementSetNamesTheOption) {
  EXPECT_THAT(refusal([] { create_visibilities("a.ms", false); }), HasSubstr("-DFRINGEKIT_CASACORE=ON"));
}
#endif

}  // namespace
}  // namespace fringekit::test
