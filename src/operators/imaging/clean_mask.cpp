#include "operators/imaging/clean_mask.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/message.hpp"
#include "fringekit/astro/axes.hpp"

namespace fringekit::detail {

const ModelPlane& mask_plane_for(const ImageModel& mask, Correlation stokes, double frequency_hz) {
  const int wanted = std::max(0, static_cast<int>(stokes) - static_cast<int>(Correlation::i));
  return *std::ranges::min_element(mask.planes, {}, [&](const ModelPlane& plane) {
    return std::pair(plane.stokes == wanted ? -1 : plane.stokes, std::abs(plane.frequency_hz - frequency_hz));
  });
}

std::vector<std::uint8_t> resample_mask(const PixelGrid& grid, const ModelPlane& plane, const ImagingSetup& setup) {
  const std::vector<double> values = plane.read();
  require(std::ssize(values) == grid.width * grid.height, plane.name, ": the mask has ", values.size(),
          " values; expected ", grid.width, " x ", grid.height);
  // The mask's own axes, along the l, m and n of the image.
  const Axes own = project_each(tangent_axes(setup.centre.ra_rad, setup.centre.dec_rad),
                                tangent_axes(grid.centre.ra_rad, grid.centre.dec_rad));
  const double cosine = std::cos(grid.turn_rad), sine = std::sin(grid.turn_rad);
  const std::int64_t size = setup.settings.size;
  std::vector<std::uint8_t> mask(size * size);
  for (std::int64_t x = 0; x < size; ++x) {
    for (std::int64_t y = 0; y < size; ++y) {
      const auto [east, north, out] = project(own, setup.direction_cosines_of(x, y));
      const double column = std::rint((east * cosine - north * sine - grid.first_l) / grid.step_l);
      const double row = std::rint((north * cosine + east * sine - grid.first_m) / grid.step_m);
      const bool is_inside = out > 0 && column >= 0 && column < static_cast<double>(grid.width) && row >= 0 &&
                             row < static_cast<double>(grid.height);
      mask[x * size + y] =
          is_inside && values[static_cast<std::int64_t>(row) * grid.width + static_cast<std::int64_t>(column)] != 0 ? 1
                                                                                                                    : 0;
    }
  }
  return mask;
}

}  // namespace fringekit::detail
