#include "wproj_table.hpp"

#include <limits>
#include <numeric>

namespace fringekit::perf {
namespace {

using test::ComplexVector;

constexpr int oversample = 4;
constexpr int transform_size = 2000;
constexpr int half = transform_size / oversample / 2;  ///< The screen runs from -half to half - 1.

/// Schwab's (1984) rational form of the prolate spheroidal function, for x from 0 to 1.
double spheroidal(double x) {
  if (x < 0.75) {
    const double t = x * x - 0.75 * 0.75;
    return (0.08203343 + t * (-0.3644705 + t * (0.627866 + t * (-0.5335581 + t * 0.2312756)))) /
           (1 + t * (0.8212018 + t * 0.2078043));
  }
  const double t = x * x - 1;
  return (0.004028559 + t * (-0.03697768 + t * (0.1021332 + t * (-0.1201436 + t * 0.06412774)))) /
         (1 + t * (0.9599102 + t * 0.2918724));
}

double top_w(const test::Samples& samples) {
  double least = std::numeric_limits<double>::infinity(), most = 0, squares = 0;
  for (std::size_t k = 2; k < samples.uvw.size(); k += 3) {
    const double w = std::abs(samples.uvw[k]);
    least = std::min(least, w);
    most = std::max(most, w);
    squares += w * w;
  }
  const double rms = std::sqrt(squares / static_cast<double>(samples.vis.size()));
  return 1.05 * most * std::max(1.0, 2 * rms / (least + most));
}

/// Transforms a screen along one axis at a time. The screen is even, so only its quadrant is kept.
class ScreenTransform {
 public:
  ScreenTransform() {
    for (int sample = 0; sample < transform_size / 2 - 1; ++sample) {
      for (int node = 0; node <= half; ++node) {
        const auto term = std::polar(spheroidal(1.0 * node / half), 2 * pi * sample * node / transform_size);
        terms_.push_back(node == 0 || node == half ? term : 2 * term.real());
      }
    }
  }

  /// (v, u) of the w term at `w`, whose nodes are `step` apart.
  ComplexVector operator()(double w, double step, int rows, int columns) const {
    ComplexVector screen, half_done(rows * (half + 1)), result;
    for (int y = 0; y <= half; ++y) {
      for (int x = 0; x <= half; ++x) {
        screen.push_back(std::polar(1.0, 2 * pi * w * (std::sqrt(1 - step * step * (x * x + y * y)) - 1)));
      }
    }
    for (int v = 0; v < rows; ++v) {
      for (int x = 0; x <= half; ++x) half_done[v * (half + 1) + x] = along(screen, x, v);
      for (int u = 0; u < columns; ++u) result.push_back(along(half_done, v, u));
    }
    return result;
  }

 private:
  std::complex<double> along(const ComplexVector& values, int row, int sample) const {
    const auto first = values.begin() + row * (half + 1);
    return std::inner_product(first, first + half + 1, terms_.begin() + sample * (half + 1), std::complex<double>{});
  }

  ComplexVector terms_;  ///< (sample, node), with the taper.
};

}  // namespace

test::KernelTable oskar_table(const test::Samples& samples, std::int64_t image_size, std::int64_t grid_size,
                              double pixel_rad) {
  const double w_top = top_w(samples);
  const int planes = std::max(16, static_cast<int>(w_top * std::sin(pixel_rad * static_cast<double>(image_size) / 2)));
  const double step = std::sin(pixel_rad) * oversample * static_cast<double>(grid_size) / transform_size;
  test::KernelTable table{{}, oversample, (planes - 1.0) * (planes - 1.0) / w_top, 0, {}};
  const ScreenTransform transform;

  // No plane has a higher peak than the first, whose screen is real and positive.
  const double peak = std::abs(transform(0, step, 1, 1)[0]);
  for (int plane = 0; plane < planes; ++plane) {
    const ComplexVector axis = transform(plane * plane / table.w_scale, step, 1, transform_size / 2 - 1);
    int last = static_cast<int>(axis.size()) - 1;
    while (last > 0 && std::abs(axis[last]) <= 1e-3 * peak) --last;
    table.support.push_back(1 + (last + oversample / 2) / oversample);
  }

  table.side = *std::max_element(table.support.begin(), table.support.end()) * oversample + oversample / 2 + 1;
  table.quadrants.resize(planes * table.side * table.side);
  for (int plane = 0; plane < planes; ++plane) {
    const int used = table.support[plane] * oversample + oversample / 2 + 1;
    const ComplexVector kernel = transform(plane * plane / table.w_scale, step, used, used);
    for (int v = 0; v < used; ++v) {
      std::copy_n(&kernel[v * used], used, &table.quadrants[(plane * table.side + v) * table.side]);
    }
  }

  double norm = 0;
  for (int j = -table.support[0]; j <= table.support[0]; ++j) {
    for (int k = -table.support[0]; k <= table.support[0]; ++k) {
      norm += table.quadrants[(std::abs(j) * table.side + std::abs(k)) * oversample].real();
    }
  }
  for (auto& value : table.quadrants) value /= norm;
  return table;
}

}  // namespace fringekit::perf
