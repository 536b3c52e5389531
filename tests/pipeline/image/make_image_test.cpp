#include <gmock/gmock.h>

#include <functional>
#include <limits>

#include "fringekit/pipeline/image.hpp"
#include "imaging/plain_sums.hpp"
#include "support/errors.hpp"
#include "support/profiling.hpp"
#include "support/warnings.hpp"

namespace fringekit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr double arcsec = pi / 648000;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

struct Stored {
  std::complex<double> vis;
  float weight = 1;
  bool flagged = false;
};

/// One polarised point seen from latitude -30 degrees, computed as it is read.
class PointObservation : public VisibilitySource {
 public:
  PointObservation(int antennas, int times, int channels, const ImageSettings& image, int y, int x)
      : settings(image), y_(y), x_(x) {
    head.phase_centre = Direction{5.1, -1.1};
    head.telescope.name = "spiral";
    head.correlations = {Correlation::xx, Correlation::yy, Correlation::xy, Correlation::yx};
    for (int channel = 0; channel < channels; ++channel) {
      head.frequency_hz.push_back(544e6 * (1 + (channel + 0.5) / channels));
      head.channel_width_hz.push_back(544e6 / channels);
    }
    for (int time = 0; time < times; ++time) {
      const JulianDate date{2460000.5, 0.25 + 8.0 * time / 86400};
      for (int p = 0; p < antennas; ++p) {
        for (int q = p + 1; q < antennas; ++q) {
          const Vector3 a = antenna_uvw(p, antennas, time), b = antenna_uvw(q, antennas, time);
          rows.push_back({p, q, date, 8, {a[0] - b[0], a[1] - b[1], a[2] - b[2]}, {}});
        }
      }
    }
    head.rows = std::ssize(rows);
  }

  const VisibilityHeader& header() const override { return head; }
  void read_rows(std::int64_t first, std::int64_t count, std::vector<VisibilityRow>& out) override {
    out.assign(rows.begin() + first, rows.begin() + first + count);
  }
  void read(const BlockRange& range, VisibilityBlock<float>& block) override { fill(range, block); }
  void read(const BlockRange& range, VisibilityBlock<double>& block) override { fill(range, block); }

  std::complex<double> stokes_i(std::int64_t row, std::int64_t channel) const {
    return flux_jy * point_visibility(rows[row].uvw_m.data(), y_, x_, settings.size, settings.pixel_rad,
                                      head.frequency_hz[channel] / light_speed_m_per_s);
  }

  /// The direct sum of the samples to which `weight_of(row, channel)` gives a weight.
  std::vector<double> exact_image(const std::function<double(std::int64_t, std::int64_t)>& weight_of) const {
    Samples samples;
    for (std::int64_t row = 0; row < head.rows; ++row) {
      for (std::int64_t channel = 0; channel < std::ssize(head.frequency_hz); ++channel) {
        const double per_m = head.frequency_hz[channel] / light_speed_m_per_s, weight = weight_of(row, channel);
        const auto [u, v, w] = rows[row].uvw_m;
        if (weight > 0) samples.add(u * per_m, v * per_m, w * per_m, stokes_i(row, channel), weight);
      }
    }
    return plain_image(samples, settings.size, settings.pixel_rad);
  }

  static constexpr double flux_jy = 2.5;

  ImageSettings settings;
  VisibilityHeader head;
  std::vector<VisibilityRow> rows;
  std::function<void(std::int64_t row, std::int64_t channel, Correlation, Stored&)> edit;
  std::int64_t largest_read = 0;

 private:
  /// A dense core with arms 8 km across, far from the zenith so that w is large.
  static Vector3 antenna_uvw(int antenna, int antennas, int time) {
    const double radius = 20 + 4000 * std::pow((antenna + 1.0) / antennas, 3), bearing = 2.4 * antenna;
    const double x = radius * std::cos(bearing) / 2, y = radius * std::sin(bearing), z = std::sqrt(3.0) * x;
    const double hour_angle = 0.8 + 0.01 * time, declination = -1.1;
    const double towards = std::cos(hour_angle) * x - std::sin(hour_angle) * y;
    return {std::sin(hour_angle) * x + std::cos(hour_angle) * y,
            std::cos(declination) * z - std::sin(declination) * towards,
            std::cos(declination) * towards + std::sin(declination) * z};
  }

  static double share_of_i(Correlation correlation) {
    using enum Correlation;
    if (correlation == xx || correlation == rr) return 1.25;
    if (correlation == yy || correlation == ll) return 0.75;
    return correlation == i ? 1 : 0.125;
  }

  template <class Real>
  void fill(const BlockRange& range, VisibilityBlock<Real>& block) {
    largest_read = std::max(largest_read, range.rows * range.channels);
    block.range = range;
    read_rows(range.first_row, range.rows, block.rows);
    block.vis.clear();
    block.weight.clear();
    block.flagged.clear();
    for (std::int64_t row = range.first_row; row < range.first_row + range.rows; ++row) {
      for (std::int64_t channel = range.first_channel; channel < range.first_channel + range.channels; ++channel) {
        const std::complex<double> point = stokes_i(row, channel);
        for (const Correlation correlation : head.correlations) {
          Stored stored{share_of_i(correlation) * point};
          if (edit) {
            edit(row, channel, correlation, stored);
            block.weight.push_back(stored.weight);
            block.flagged.push_back(stored.flagged ? 1 : 0);
          }
          block.vis.emplace_back(stored.vis);
        }
      }
    }
  }

  int y_;
  int x_;
};

/// 198 rows of 3 channels.
PointObservation small_observation() { return {12, 3, 3, {48, 2 * arcsec}, 31, 12}; }

ImageResult image_of(PointObservation& source, const RunOptions& options = {}) {
  return make_image(source, source.settings, options);
}

double peak_of(const ImageResult& result) {
  return *std::max_element(result.image.pixels.begin(), result.image.pixels.end());
}

RunOptions within(std::int64_t bytes) { return {FloatWidth::double_precision, bytes, {}}; }

void expect_refused(PointObservation& source, const char* text, const RunOptions& options = {}) {
  EXPECT_THAT([&] { image_of(source, options); }, testing::ThrowsMessage<InputError>(HasSubstr(text)));
}

TEST(MakeImage, FindsAnOffCentreSourceWithAnArrayOfMeerkatsSize) {
  PointObservation source(64, 60, 64, {2048, 2 * arcsec}, 1890, 171);
  const ImageResult result = image_of(source);
  EXPECT_EQ(result.image.pixels.at(1890 * 2048 + 171), peak_of(result));
  EXPECT_NEAR(peak_of(result) / source.flux_jy, 1, 0.01);
  EXPECT_EQ(result.samples_used, 2016 * 60 * 64);
  EXPECT_EQ(result.samples_off_grid, 0);
}

TEST(MakeImage, MatchesTheDirectSumAndDescribesTheImage) {
  PointObservation source = small_observation();
  std::reverse(source.rows.begin(), source.rows.end());
  std::reverse(source.head.frequency_hz.begin(), source.head.frequency_hz.end());
  const auto exact = source.exact_image([](auto, auto) { return 1; });
  for (const FloatWidth precision : {FloatWidth::single_precision, FloatWidth::double_precision}) {
    const CapturedWarnings warnings;
    const SkyImage image = image_of(source, {precision, 1 << 28, {}}).image;
    EXPECT_LE(relative_l2_error(image.pixels, exact), 0.01);
    EXPECT_EQ(image.precision, precision);
    EXPECT_EQ(std::pair(image.width, image.height), (std::pair<std::int64_t, std::int64_t>(48, 48)));
    EXPECT_EQ(image.pixel_rad, 2 * arcsec);
    EXPECT_EQ(image.centre.dec_rad, -1.1);
    EXPECT_NEAR(image.frequency_hz, 816e6, 1);
    EXPECT_NEAR(image.bandwidth_hz, 544e6, 1);
    EXPECT_NEAR(image.start.fraction, 0.25 - 4.0 / 86400, 1e-12);
    EXPECT_EQ(image.telescope, "spiral");
    EXPECT_THAT(warnings.lines(), testing::IsEmpty());
  }
}

TEST(MakeImage, WeighsByTheVarianceOfTheMeanOfBothHands) {
  PointObservation source = small_observation();
  const auto xx_weight = [](std::int64_t row) { return row % 11 == 10 ? 64.0F : 0.125F; };
  const auto yy_weight = [](std::int64_t channel) { return channel == 0 ? 64.0F : 0.5F; };
  source.edit = [&](std::int64_t row, std::int64_t channel, Correlation correlation, Stored& stored) {
    stored.weight = correlation == Correlation::xx ? xx_weight(row) : yy_weight(channel);
  };
  const auto exact =
      source.exact_image([&](auto row, auto channel) { return 1 / (1 / xx_weight(row) + 1 / yy_weight(channel)); });
  EXPECT_LE(relative_l2_error(image_of(source).image.pixels, exact), 0.02);
}

TEST(MakeImage, LeavesOutFlagsAutoCorrelationsAndWhatIsNotFinite) {
  PointObservation source = small_observation();
  source.rows[0].antenna2 = source.rows[0].antenna1;
  source.rows[1].uvw_m[2] = not_a_number;
  source.edit = [](std::int64_t row, std::int64_t channel, Correlation correlation, Stored& stored) {
    if (row == 0) stored.vis = 1e9;
    if (row == 2 && correlation == Correlation::xx) stored.vis = not_a_number;
    if (row == 3) stored = {1e9, 0, false};
    if (correlation == Correlation::xy || (channel == 1 && correlation == Correlation::yy)) {
      stored = {not_a_number, 1, true};
    }
  };
  const CapturedWarnings warnings;
  const ImageResult result = image_of(source);
  const auto exact = source.exact_image([](auto row, auto channel) { return row > 3 && channel != 1; });
  EXPECT_LE(relative_l2_error(result.image.pixels, exact), 0.01);
  EXPECT_EQ(result.samples_used, 194 * 2);
  EXPECT_EQ(result.samples_off_grid, 0);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("4 unflagged samples")));
}

TEST(MakeImage, DropsAndCountsSamplesOffTheGrid) {
  PointObservation source = small_observation();
  source.rows[5].uvw_m = {1e5, 0, 1e12};
  source.rows[9].uvw_m = {0, -3e4, 0};
  const ImageResult result = image_of(source);
  EXPECT_EQ(result.samples_off_grid, 6);
  EXPECT_EQ(result.samples_used, 196 * 3);
  EXPECT_NEAR(peak_of(result) / source.flux_jy, 1, 0.01);
}

TEST(MakeImage, TakesStokesIFromAnyFeeds) {
  using enum Correlation;
  const std::pair<std::vector<Correlation>, double> cases[] = {
      {{xx, xy, yx, yy}, 1}, {{ll, rl, rr}, 1}, {{q, i}, 1}, {{xy, yy}, 0.75}, {{rr}, 1.25}};
  for (const auto& [correlations, share] : cases) {
    PointObservation source = small_observation();
    source.head.correlations = correlations;
    const CapturedWarnings warnings;
    EXPECT_NEAR(peak_of(image_of(source)) / source.flux_jy, share, 0.01);
    EXPECT_EQ(warnings.lines().size(), share == 1 ? 0U : 1U);
  }
}

TEST(MakeImage, WeighsEquallyWhereNoWeightIsPositive) {
  PointObservation source = small_observation();
  const ImageResult plain = image_of(source);
  source.edit = [](std::int64_t, std::int64_t, Correlation, Stored& stored) { stored.weight = 0; };
  const CapturedWarnings warnings;
  EXPECT_LE(relative_l2_error(image_of(source).image.pixels, plain.image.pixels), 1e-4);
  EXPECT_THAT(warnings.lines(), ElementsAre(HasSubstr("weighted equally")));
}

TEST(MakeImage, KeepsToTheMemoryLimitWithTheSameImage) {
  for (const auto& [times, channels] : {std::pair{2000, 7}, std::pair{1, 20'011}}) {
    PointObservation source(4, times, channels, {48, 2 * arcsec}, 31, 12);
    const ImageResult whole = image_of(source, within(1 << 30));
    EXPECT_EQ(source.largest_read, 6 * times * channels);

    constexpr std::int64_t limit = 4 << 20;
    std::vector<double> progress;
    RunOptions options = within(limit);
    options.progress = [&](double fraction) { progress.push_back(fraction); };
    source.largest_read = 0;
    const ProfilingLog allocations;
    const ImageResult streamed = image_of(source, options);
    const std::int64_t block_bytes = source.largest_read * 4 * std::int64_t{sizeof(Stored)};
    EXPECT_LE(allocations.peak_bytes() + block_bytes, limit);
    EXPECT_GT(allocations.peak_bytes(), limit / 8);
    EXPECT_LE(relative_l2_error(streamed.image.pixels, whole.image.pixels), 1e-10);
    EXPECT_EQ(streamed.samples_used, whole.samples_used);
    ASSERT_GT(progress.size(), 3U);
    EXPECT_TRUE(std::is_sorted(progress.begin(), progress.end()));
    EXPECT_EQ(progress.back(), 1);
  }
}

TEST(MakeImage, RefusesWhatItCannotImageBeforeReadingVisibilities) {
  const auto refused_unread = [](const char* text, const std::function<void(PointObservation&)>& change) {
    PointObservation source = small_observation();
    change(source);
    expect_refused(source, text);
    EXPECT_EQ(source.largest_read, 0) << text;
  };
  refused_unread("drift scan", [](auto& source) { source.head.phase_centre.reset(); });
  refused_unread("no visibilities", [](auto& source) { source.head.rows = 0; });
  refused_unread("no Stokes I", [](auto& source) { source.head.correlations = {Correlation::xy}; });
  refused_unread("channel 1 has a frequency", [](auto& source) { source.head.frequency_hz[1] = 0; });
  refused_unread("the image size is 47", [](auto& source) { source.settings.size = 47; });
  refused_unread("past the horizon", [](auto& source) { source.settings.pixel_rad = 0.1; });
  refused_unread("the limit is 2048 MiB", [](auto& source) { source.settings = {60'000, arcsec}; });
  refused_unread("for its W-projection kernels", [](auto& source) { source.rows[0].uvw_m[2] = 1e9; });
}

TEST(MakeImage, RefusesToMakeAnImageOfNothing) {
  PointObservation source = small_observation();
  source.edit = [](std::int64_t, std::int64_t, Correlation, Stored& stored) { stored.flagged = true; };
  expect_refused(source, "every sample is flagged");
  source.edit = [](std::int64_t, std::int64_t, Correlation, Stored& stored) { stored.vis = not_a_number; };
  expect_refused(source, "is finite");
  source.edit = {};
  for (VisibilityRow& row : source.rows) row.uvw_m[0] = 1e6;
  expect_refused(source, "all 594 samples fall off the uv grid");
}

}  // namespace
}  // namespace fringekit::test
