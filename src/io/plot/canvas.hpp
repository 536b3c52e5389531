#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "io/files/staged_file.hpp"
#include "io/plot/font.hpp"

namespace fringekit::detail {

/// Red, green and blue.
using Colour = std::array<std::uint8_t, 3>;

/// Pixels, from the top left.
struct Box {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  int right() const { return left + width; }
  int bottom() const { return top + height; }
};

struct TextStyle {
  double height = 0;  ///< Of a capital, in pixels.
  Colour colour{};
  double anchor = 0;     ///< The fraction of the text that lies before its position: 0.5 centres it.
  bool upwards = false;  ///< Runs from the bottom to the top.
};

/// A picture, with y downwards. What falls outside it is left out.
class Canvas {
 public:
  Canvas(int width, int height, Colour background);

  int width() const { return width_; }
  int height() const { return height_; }
  Colour at(int x, int y) const { return pixels_[y * width_ + x]; }

  void blend(int x, int y, Colour colour, double opacity = 1);
  void fill(const Box& box, Colour colour);
  /// A line one pixel wide around `box`.
  void frame(const Box& box, Colour colour);
  /// `position` is half way up the capitals.
  void text(Point position, std::string_view text, const TextStyle& style);

  /// Leaves `file` whole and closed, for the caller to commit.
  void write_png(const StagedFile& file) const;

 private:
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

}  // namespace fringekit::detail
