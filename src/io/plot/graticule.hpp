#pragma once

#include <string>
#include <vector>

#include "fringekit/model/image.hpp"

namespace fringekit::detail {

struct Tick {
  int position = 0;  ///< The distance in pixels from the plot's left or top edge.
  std::string label;
};

/// Lines of round right ascension and declination over an image that is drawn `width` by `height` with north up.
struct Graticule {
  std::vector<Tick> ra_ticks;   ///< Where lines of right ascension meet the bottom edge.
  std::vector<Tick> dec_ticks;  ///< Where lines of declination meet the left edge.
  std::vector<bool> on_line;    ///< Whether a line crosses each pixel, in the order (y, x).
};

Graticule make_graticule(const SkyImage& image, int width, int height);

}  // namespace fringekit::detail
