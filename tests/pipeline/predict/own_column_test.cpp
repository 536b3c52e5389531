// Prediction into a caller's own storage, which need not fill in a header as the file readers do.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <memory>
#include <vector>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/pipeline/predict.hpp"

namespace fringekit::test {
namespace {

constexpr double v_wavelengths = 250;

/// Samples of a north-south baseline, with a centre on the meridian of 0. The channels are 1 kHz apart.
class OneBaseline final : public VisibilitySource {
 public:
  OneBaseline(double dec_rad, std::int64_t rows, int channels) {
    header_.phase_centre = Direction{0, dec_rad};
    header_.telescope = {"", {6378137, 0, 0}, {{}, {}}};
    header_.rows = rows;
    for (int k = 0; k < channels; ++k) header_.frequency_hz.push_back(light_speed_m_per_s + 1e3 * k);
    header_.correlations = {Correlation::xx};
  }

  const VisibilityHeader& header() const override { return header_; }
  void read_rows(std::int64_t /*first_row*/, std::int64_t count, std::vector<VisibilityRow>& rows) override {
    rows.assign(count, {0, 1, {2460000.5, 0.25}, 1, {0, v_wavelengths, 0}, {}});
  }
  void read(const BlockRange& /*range*/, VisibilityBlock<float>& /*block*/) override { ADD_FAILURE(); }
  void read(const BlockRange& /*range*/, VisibilityBlock<double>& /*block*/) override { ADD_FAILURE(); }

 private:
  VisibilityHeader header_;
};

class OwnColumn final : public ModelColumn {
 public:
  explicit OwnColumn(const std::vector<double>& centres_dec_rad, std::int64_t rows = 1, int channels = 1) {
    for (const double dec_rad : centres_dec_rad)
      set_.parts.push_back(std::make_unique<OneBaseline>(dec_rad, rows, channels));
  }

  const VisibilitySet& visibilities() const override { return set_; }
  std::int64_t rows_done() const override { return std::ssize(values); }
  void begin() override { begun = true; }
  void write(std::size_t /*part*/, const VisibilityBlock<float>& block) override {
    values.insert(values.end(), block.vis.begin(), block.vis.end());
  }
  void write(std::size_t /*part*/, const VisibilityBlock<double>& block) override {
    values.insert(values.end(), block.vis.begin(), block.vis.end());
  }
  void finish() override {}

  std::vector<std::complex<double>> values;
  bool begun = false;

 private:
  VisibilitySet set_;
};

Sky point_at(double dec_rad) {
  Sky sky;
  Source& source = sky.sources.emplace_back();
  source.direction = {0, dec_rad};
  source.stokes_jy = {1, 0, 0, 0};
  return sky;
}

TEST(OwnColumn, PartsThatShareAFieldsNumberKeepTheirOwnCentres) {
  const std::vector<double> centres{0.3, 0.301, 0.3};
  OwnColumn column(centres);
  predict(point_at(0.302), column, {false, false, {}, {}});
  ASSERT_EQ(column.values.size(), centres.size());
  for (std::size_t k = 0; k < centres.size(); ++k) {
    const std::complex<double> expected = std::polar(1.0, 2 * pi * v_wavelengths * std::sin(0.302 - centres[k]));
    EXPECT_LE(std::abs(column.values[k] - expected), 1e-5) << "part " << k;
  }
}

TEST(OwnColumn, ModelPlanesAreNotReadAgainForEachBlock) {
  constexpr int planes = 3, plane_channels = 341, channels = planes * plane_channels, rows = 600, side = 32;
  int reads = 0;
  ImageModel model{{{0, 0.3}, side, side, -16e-5, -16e-5, 1e-5, 1e-5}, {}};
  for (int plane = 0; plane < planes; ++plane) {
    const auto read = [&reads, plane] {
      ++reads;
      std::vector<double> pixels(std::size_t{side} * side);
      pixels[side / 2 * side + side / 2] = plane + 1;
      return pixels;
    };
    const int middle_channel = plane * plane_channels + plane_channels / 2;
    model.planes.push_back({"plane", 0, light_speed_m_per_s + 1e3 * middle_channel, read});
  }
  const auto count_reads = [&](std::int64_t row_count) {
    OwnColumn column({0.3}, row_count, channels);
    reads = 0;
    predict(model, column, {});
    EXPECT_EQ(std::ssize(column.values), row_count * channels);
    double worst = 0;
    for (std::size_t k = 0; k < column.values.size(); ++k) {
      const std::size_t plane = k % channels / plane_channels;
      worst = std::max(worst, std::abs(column.values[k] / static_cast<double>(plane + 1) - 1.0));
    }
    EXPECT_LE(worst, 1e-4);
    return reads;
  };
  const int for_one_block = count_reads(1);
  EXPECT_EQ(count_reads(rows), for_one_block);
}

TEST(OwnColumn, ASmoothImageKeepsTheToleranceThoughTheAntennasHaveNoPlaces) {
  constexpr int side = 64;
  constexpr double step = 8e-4, first = -step * side / 2, sigma = 4 * step;
  std::vector<double> pixels;
  std::complex<double> expected;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const double l = first + x * step, m = first + y * step;
      pixels.push_back(std::exp(-(l * l + m * m) / (2 * sigma * sigma)));
      expected += std::polar(pixels.back(), 2 * pi * v_wavelengths * m);
    }
  }
  // The image has 100 Jy.
  ASSERT_LT(std::abs(expected), 1e-3);
  const ImageModel model{{{0, 0.3}, side, side, first, first, step, step}, {{"plane", 0, 0, [&] { return pixels; }}}};
  OwnColumn column({0.3});
  EXPECT_TRUE(predict(model, column).sky.refined);
  EXPECT_LE(std::abs(column.values.at(0) / expected - 1.0), 1e-5);
}

TEST(OwnColumn, WhatIsMissingIsRefusedBeforeTheFirstWrite) {
  OwnColumn column({0.3});
  const SkyPredictionSettings smeared{true, false, {}, {}};
  EXPECT_THAT([&] { predict(point_at(0.3), column, smeared); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("width of every channel")));
  EXPECT_FALSE(column.begun);
  EXPECT_THAT([&] { predict(point_at(0.3), nullptr); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("the column is null")));
}

}  // namespace
}  // namespace fringekit::test
