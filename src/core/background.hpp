#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace fringekit::detail {

/// The level of an image's background, and the scatter about it.
struct Background {
  double median = 0;
  double sigma = 0;
};

/// By the median and the median absolute deviation, which sources hardly change. There must be a pixel, and no NaN.
inline Background background_of(std::vector<double> pixels) {
  const auto middle = pixels.begin() + std::ssize(pixels) / 2;
  std::nth_element(pixels.begin(), middle, pixels.end());
  const double median = *middle;
  for (double& pixel : pixels) pixel = std::abs(pixel - median);
  std::nth_element(pixels.begin(), middle, pixels.end());
  return {median, 1.4826 * *middle};
}

}  // namespace fringekit::detail
