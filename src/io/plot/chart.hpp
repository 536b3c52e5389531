#pragma once

#include <functional>
#include <string>

#include "io/plot/canvas.hpp"

namespace fringekit::detail {

/// A linear scale from the left, or from the bottom. It may descend.
struct ChartAxis {
  std::string label;
  double first = 0;
  double last = 1;
};

/// A square plot with a title and two axes, and perhaps a scale of colours.
class Chart {
 public:
  Chart(const std::string& title, const std::string& subtitle, const ChartAxis& x, const ChartAxis& y);

  /// The colour at `level` of the scale, from 0 to 1.
  static Colour colour_at(double level);
  void add_colour_scale(const ChartAxis& scale);

  /// Where a point of the axes falls on the canvas.
  Point place(double x, double y) const;
  /// The radius is in pixels.
  void dot(double x, double y, double radius, Colour colour, double opacity = 1);
  /// Paints the whole plot, from the level at each point. NaN stays blank.
  void paint(const std::function<double(double x, double y)>& level);

  const Canvas& canvas() const { return canvas_; }

 private:
  ChartAxis x_;
  ChartAxis y_;
  Canvas canvas_;
};

}  // namespace fringekit::detail
