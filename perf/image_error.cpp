#include "image_error.hpp"

#include <fitsio.h>

#include <future>
#include <stdexcept>

#include "fringekit/io/visibilities.hpp"
#include "validation/errors.hpp"
#include "validation/oracle.hpp"
#include "workloads.hpp"

namespace fringekit::perf {
namespace {

constexpr int checked_pixels = 16;
constexpr std::int64_t rows_per_block = 16384;

struct Pixel {
  std::int64_t x;
  std::int64_t y;
  Vector3 lmn;
  std::vector<double> sums;  ///< For each plane, of weight times visibility times fringe.
};

/// Pixels that are spread evenly over the whole image.
std::vector<Pixel> choose_pixels(const ImageSize& size, std::size_t planes) {
  const double pixel_rad = size.pixel_arcsec / 3600 * degree;
  const std::int64_t middle = size.pixels / 2;
  std::vector<Pixel> pixels;
  for (int k = 0; k < checked_pixels; ++k) {
    const auto x = static_cast<std::int64_t>(size.pixels * fraction(k, 2));
    const auto y = static_cast<std::int64_t>(size.pixels * fraction(k, 3));
    const double l = static_cast<double>(middle - x) * pixel_rad, m = static_cast<double>(y - middle) * pixel_rad;
    pixels.push_back({x, y, {l, m, std::sqrt(1 - l * l - m * m)}, std::vector<double>(planes)});
  }
  return pixels;
}

/// Adds rows to a pixel's sums. `weighted` is (row, channel).
void add_rows(const std::vector<VisibilityRow>& rows, const std::vector<std::complex<double>>& weighted,
              const std::vector<double>& frequency_hz, int channels_per_plane, Pixel& pixel) {
  std::vector<double> sums = pixel.sums;  // A copy, so that threads share no line of the cache.
  auto next = weighted.begin();
  for (const VisibilityRow& row : rows) {
    const double rad_per_hz = -2 * pi * test::oracle::turns(row.uvw_m, pixel.lmn, 1);
    const std::complex<double> step = std::polar(1.0, rad_per_hz * (frequency_hz.at(1) - frequency_hz[0]));
    std::complex<double> fringe = std::polar(1.0, rad_per_hz * frequency_hz[0]);
    for (double& sum : sums) {
      for (int channel = 0; channel < channels_per_plane; ++channel, fringe *= step) sum += (*next++ * fringe).real();
    }
  }
  pixel.sums = sums;
}

/// Returns the values of `pixels` as (pixel, plane).
std::vector<double> read_pixels(const std::filesystem::path& image, const std::vector<Pixel>& pixels) {
  int status = 0;
  fitsfile* file = nullptr;
  fits_open_diskfile(&file, image.c_str(), READONLY, &status);
  std::vector<double> values;
  for (const Pixel& pixel : pixels) {
    for (long plane = 0; plane < std::ssize(pixel.sums); ++plane) {
      long place[] = {pixel.x + 1, pixel.y + 1, plane + 1, 1};
      if (status == 0) fits_read_pix(file, TDOUBLE, place, 1, nullptr, &values.emplace_back(), nullptr, &status);
    }
  }
  if (file != nullptr) fits_close_file(file, &status);
  if (status != 0) throw std::runtime_error(image.string() + " is not the image that was asked for");
  return values;
}

}  // namespace

double sampled_image_error(const std::filesystem::path& visibilities, const std::filesystem::path& image,
                           const ImageSize& size) {
  const VisibilitySet set = open_visibilities(visibilities);
  VisibilitySource& source = *set.parts.front();
  const VisibilityHeader& header = source.header();
  const std::int64_t channels = std::ssize(header.frequency_hz);
  std::vector<double> weight_sums(channels / size.channels_per_plane);
  std::vector<Pixel> pixels = choose_pixels(size, weight_sums.size());

  VisibilityBlock<float> block;
  std::vector<std::complex<double>> weighted;
  for (std::int64_t first = 0; first < header.rows; first += rows_per_block) {
    source.read({first, std::min(rows_per_block, header.rows - first), 0, channels}, block);
    weighted.resize(block.rows.size() * channels);
    for (std::size_t sample = 0; sample < weighted.size(); ++sample) {
      const std::size_t xx = 4 * sample, yy = xx + 3;
      const double weight = block.weight.empty() ? 1 : std::min(block.weight[xx], block.weight[yy]);
      weighted[sample] = weight / 2 * (std::complex<double>(block.vis[xx]) + std::complex<double>(block.vis[yy]));
      weight_sums[sample % channels / size.channels_per_plane] += weight;
    }
    std::vector<std::future<void>> threads;
    threads.reserve(pixels.size());
    for (Pixel& pixel : pixels) {
      threads.push_back(std::async(std::launch::async, [&, own = &pixel] {
        add_rows(block.rows, weighted, header.frequency_hz, size.channels_per_plane, *own);
      }));
    }
    for (auto& thread : threads) thread.get();
  }

  std::vector<double> expected;
  for (const Pixel& pixel : pixels) {
    for (std::size_t plane = 0; plane < weight_sums.size(); ++plane) {
      expected.push_back(pixel.sums[plane] / weight_sums[plane]);
    }
  }
  return test::relative_l2_error(read_pixels(image, pixels), expected);
}

}  // namespace fringekit::perf
