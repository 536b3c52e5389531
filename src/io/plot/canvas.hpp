#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/files/staged_file.hpp"

namespace fringekit::detail {

/// Red, green and blue.
using Colour = std::array<std::uint8_t, 3>;

inline constexpr Colour white{255, 255, 255};
inline constexpr Colour near_black{32, 32, 40};

struct Point {
  double x = 0;
  double y = 0;
};

/// A rectangle of whole pixels.
struct Box {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  int right() const { return left + width; }
  int bottom() const { return top + height; }
};

struct TextStyle {
  double height = 0;     ///< The height of a capital letter, in pixels.
  double anchor = 0;     ///< The fraction of the text that lies before its position: 0.5 centres it.
  bool upwards = false;  ///< Whether the text runs from the bottom to the top.
  Colour colour = near_black;
};

/// A picture that starts white, with (0, 0) at its top left. Whatever is drawn outside it is left out.
class Canvas {
 public:
  Canvas(int width, int height);

  Colour at(int x, int y) const;

  /// Mixes `colour` into one pixel.
  void blend(int x, int y, Colour colour, double opacity = 1);
  void fill(const Box& box, Colour colour = near_black);
  /// Draws a line one pixel wide just outside `box`.
  void frame(const Box& box);
  /// Draws text with `position` half way up its capitals. The text may hold any bytes: printable ASCII and the UTF-8
  /// for the signs of angles, minus and times are drawn, and every other character becomes "?".
  void text(Point position, std::string_view text, const TextStyle& style);
  /// Draws two lines above `area`, in smaller letters if they would not fit in the picture.
  void titles(const Box& area, std::string_view title, std::string_view subtitle);

  /// Writes and closes `file`, which the caller then commits.
  void write_png(const StagedFile& file) const;

 private:
  int width_;
  int height_;
  std::vector<std::uint32_t> pixels_;  ///< Each is 0xRRGGBB, as Cairo lays it out.
};

/// Returns how many pixels `text` spans when its capitals are `height` pixels high.
double text_width(std::string_view text, double height);

/// Returns `name`, or its first `max_bytes` and "..." if it is longer.
std::string shortened(const std::string& name, std::size_t max_bytes);

}  // namespace fringekit::detail
