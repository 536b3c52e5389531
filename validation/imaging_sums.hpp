#pragma once

// The definitions of gridding and of the dirty image as plain loops in double.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

#include "fringekit/core/constants.hpp"

namespace fringekit::test {

using ComplexVector = std::vector<std::complex<double>>;

struct Samples {
  std::vector<double> uvw;  ///< (sample, 3), in wavelengths.
  ComplexVector vis;
  std::vector<double> weight;

  void add(double u, double v, double w, std::complex<double> value = 1, double its_weight = 1) {
    uvw.insert(uvw.end(), {u, v, w});
    vis.push_back(value);
    weight.push_back(its_weight);
  }
};

struct KernelTable {
  std::vector<int> support;
  int oversample = 0;
  double w_scale = 0;
  std::int64_t side = 0;
  ComplexVector quadrants;  ///< (plane, side, side).
};

struct Gridded {
  ComplexVector grid;
  double norm = 0;
  std::int64_t skipped = 0;
};

/// Keeps, and sums the norm over, only the grid's rows 0, `row_step`, 2 `row_step` and so on.
inline Gridded plain_grid(const Samples& samples, const KernelTable& table, std::int64_t size, double pixel_rad,
                          std::int64_t row_step = 1) {
  Gridded result{ComplexVector((size + row_step - 1) / row_step * size)};
  const std::int64_t middle = size / 2, oversample = table.oversample;
  const double cells = static_cast<double>(size) * pixel_rad;
  for (std::size_t i = 0; i < samples.vis.size(); ++i) {
    const double x = -samples.uvw[3 * i] * cells, y = samples.uvw[3 * i + 1] * cells, w = samples.uvw[3 * i + 2];
    const auto plane =
        std::min<std::size_t>(std::lround(std::sqrt(std::abs(w * table.w_scale))), table.support.size() - 1);
    const std::int64_t s = table.support[plane], column = std::lround(x) + middle, row = std::lround(y) + middle;
    if (std::min(column, row) - s < 0 || std::max(column, row) + s >= size) {
      ++result.skipped;
      continue;
    }
    const std::int64_t ou = std::lround((std::round(x) - x) * table.oversample);
    const std::int64_t ov = std::lround((std::round(y) - y) * table.oversample);
    for (std::int64_t kept = (row - s + row_step - 1) / row_step; kept * row_step <= row + s; ++kept) {
      const std::int64_t iv = std::abs(ov + (kept * row_step - row) * oversample);
      for (std::int64_t k = -s; k <= s; ++k) {
        const auto kernel = table.quadrants[(plane * table.side + iv) * table.side + std::abs(ou + k * oversample)];
        result.grid[kept * size + column + k] +=
            samples.weight[i] * samples.vis[i] * (w > 0 ? std::conj(kernel) : kernel);
        result.norm += samples.weight[i] * kernel.real();
      }
    }
  }
  return result;
}

/// What a 1 Jy point gives at `uvw` times `scale`, if it is at pixel (y, x) of a square image.
inline std::complex<double> point_visibility(const double* uvw, double y, double x, std::int64_t size, double pixel_rad,
                                             double scale = 1) {
  const double middle = static_cast<double>(size) / 2;
  const double l = -(x - middle) * pixel_rad, m = (y - middle) * pixel_rad;
  return std::polar(1.0, 2 * pi * scale * (uvw[0] * l + uvw[1] * m + uvw[2] * (std::sqrt(1 - l * l - m * m) - 1)));
}

/// The normalised dirty image (y, x).
inline std::vector<double> plain_image(const Samples& samples, std::int64_t size, double pixel_rad) {
  std::vector<double> image;
  for (std::int64_t y = 0; y < size; ++y) {
    for (std::int64_t x = 0; x < size; ++x) {
      double sum = 0, weights = 0;
      for (std::size_t i = 0; i < samples.vis.size(); ++i) {
        const auto point =
            point_visibility(&samples.uvw[3 * i], static_cast<double>(y), static_cast<double>(x), size, pixel_rad);
        sum += samples.weight[i] * (samples.vis[i] * std::conj(point)).real();
        weights += samples.weight[i];
      }
      image.push_back(sum / weights);
    }
  }
  return image;
}

}  // namespace fringekit::test
