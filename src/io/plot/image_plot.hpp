#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "fringekit/model/image.hpp"
#include "io/plot/canvas.hpp"

namespace fringekit::detail {

/// Returns one row of an image's pixels. Rows are counted through all the planes.
using RowReader = std::function<std::vector<double>(std::int64_t row)>;

/// Returns the part of the picture in which `plot_image` puts the pixels. Its longer side is always 1024 pixels.
Box plot_area(const SkyImage& image);

/// Draws the first plane that has data, with north up and east to the left, a title, axes and a colour scale.
/// The pixels come from `read_row`, and not from `image`.
Canvas plot_image(const SkyImage& image, const RowReader& read_row);

}  // namespace fringekit::detail
