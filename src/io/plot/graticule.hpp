#pragma once

#include <string>
#include <vector>

#include "fringekit/model/image.hpp"

namespace fringekit::detail {

struct Tick {
  int position = 0;  ///< In the plot's pixels, from its left or its top.
  std::string label;
};

/// Lines of round right ascension and declination over an image that is drawn `width` by `height` with north up.
struct Graticule {
  std::vector<Tick> ra_ticks;   ///< Where they meet the bottom edge.
  std::vector<Tick> dec_ticks;  ///< Where they meet the left edge.
  std::vector<bool> on_line;    ///< (y, x).
};

Graticule make_graticule(const SkyImage& image, int width, int height);

}  // namespace fringekit::detail
