#pragma once

#include <string_view>
#include <vector>

// A stroke font, so that a picture needs no font file where it is made.

namespace fringekit::detail {

struct Point {
  double x = 0;
  double y = 0;
};

struct Segment {
  Point from;
  Point to;
};

/// In units of a capital's height, from the left end of the baseline, with y upwards.
struct Lettering {
  std::vector<Segment> segments;
  double width = 0;
};

/// `text` is UTF-8. Letters, digits, common punctuation and the signs of angles are drawn; anything else becomes "?".
Lettering letter(std::string_view text);

}  // namespace fringekit::detail
