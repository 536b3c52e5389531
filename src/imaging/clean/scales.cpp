#include "imaging/clean/scales.hpp"

#include <algorithm>
#include <cmath>

#include "core/message.hpp"

namespace fringekit::detail {

std::vector<Scale> scales_of(const CleanShape& shape, bool multiscale) {
  constexpr Index largest_size = 32'000;
  require(shape.size >= 2 && shape.size <= largest_size && shape.size % 2 == 0, "the image to clean is ", shape.size,
          " pixels wide; expected an even number up to ", largest_size);
  require(shape.bands >= 1 && shape.bands <= most_bands, "there are ", shape.bands, " sub-bands; expected 1 to ",
          most_bands);
  require(shape.beam_pixels >= 1, "the finest fringe is ", shape.beam_pixels, " pixels wide; expected 1 or more");
  require(shape.accuracy >= 0 && shape.accuracy < 1, "the accuracy is ", shape.accuracy, "; expected 0 to 1");

  const auto size = static_cast<int>(shape.size);
  std::vector<Scale> scales{{0, 1, 0, 1, size}};
  for (double width = 4 * shape.beam_pixels; multiscale && width < size / 2.0; width *= 2) {
    const double sigma = 3 * width / 16;
    const int reach = std::min(size, std::max(512, std::min(size / 2, 4 * static_cast<int>(width))));
    scales.push_back({sigma, scales.back().bias / 0.6, static_cast<int>(std::ceil(width / 2)),
                      std::max(1, static_cast<int>(sigma / 4)), reach});
  }
  return scales;
}

}  // namespace fringekit::detail
