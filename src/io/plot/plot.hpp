#pragma once

#include "fringekit/model/image.hpp"
#include "io/plot/canvas.hpp"

namespace fringekit::detail {

/// Where `plot_image` puts the pixels. The longer side is always the same.
Box plot_area(const SkyImage& image);

/// The first plane that has data, with north up and east to the left, a title, axes and a colour scale.
Canvas plot_image(const SkyImage& image);

}  // namespace fringekit::detail
