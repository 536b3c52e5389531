#include "io/plot/image_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/background.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/core/constants.hpp"
#include "io/fits/stokes_axis.hpp"
#include "io/plot/graticule.hpp"

namespace fringekit::detail {
namespace {

constexpr int plot_side = 1024;
constexpr int left_margin = 210;
constexpr int right_margin = 210;
constexpr int top_margin = 100;
constexpr int bottom_margin = 96;
constexpr int tick_length = 7;
constexpr double label_height = 13;
constexpr double caption_height = 15;

constexpr Colour blank_colour{128, 128, 128};

// The colours run from dark blue at level 0 through red to pale yellow at level 1, growing lighter all the way.
Colour heat_colour(double level) {
  constexpr std::array<Colour, 7> stops{
      {{4, 6, 22}, {30, 22, 84}, {98, 30, 122}, {176, 48, 104}, {234, 98, 58}, {252, 178, 56}, {255, 252, 214}}};
  const double place = std::clamp(level, 0.0, 1.0) * (stops.size() - 1);
  const std::size_t lower = std::min(static_cast<std::size_t>(place), stops.size() - 2);
  Colour colour;
  for (int k = 0; k < 3; ++k) {
    const double rise = stops[lower + 1][k] - stops[lower][k];
    colour[k] = static_cast<std::uint8_t>(std::lrint(stops[lower][k] + rise * (place - static_cast<double>(lower))));
  }
  return colour;
}

// Returns the range of the image's pixels that one cell (a pixel of the plot) shows along an axis.
std::pair<std::int64_t, std::int64_t> pixels_of_cell(int cell, int cells, std::int64_t pixels) {
  if (pixels >= cells) return {cell * pixels / cells, (cell + 1) * pixels / cells};
  const std::int64_t nearest = (2 * cell + 1) * pixels / (2 * cells);
  return {nearest, nearest + 1};
}

// Returns the value of each cell, from the top row down. A mean would dilute a point source, so a cell takes its
// highest pixel, or its lowest where that stands out much more. A cell with no finite pixel is NaN.
std::vector<double> resample(const SkyImage& image, const RowReader& read_row, std::int64_t channel, const Box& area) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> cells(static_cast<std::size_t>(area.width) * area.height);
  for (int row = 0; row < area.height; ++row) {
    std::vector<double> lowest(area.width, infinity), highest(area.width, -infinity);
    const auto [first_y, end_y] = pixels_of_cell(row, area.height, image.height);
    for (std::int64_t y = first_y; y < end_y; ++y) {
      const std::vector<double> pixels = read_row(channel * image.height + y);
      for (int column = 0; column < area.width; ++column) {
        const auto [first_x, end_x] = pixels_of_cell(column, area.width, image.width);
        for (std::int64_t x = first_x; x < end_x; ++x) {
          if (!std::isfinite(pixels[x])) continue;
          lowest[column] = std::min(lowest[column], pixels[x]);
          highest[column] = std::max(highest[column], pixels[x]);
        }
      }
    }
    std::ranges::transform(lowest, highest, &cells[(area.height - 1 - row) * area.width], [](double low, double high) {
      return low > high ? std::nan("") : -low > 3 * high ? low : high;
    });
  }
  return cells;
}

// Returns the first channel that is not blank, or 0 if all are.
std::int64_t channel_to_draw(const SkyImage& image, const RowReader& read_row) {
  for (std::int64_t row = 0; row < image.channels * image.height; ++row) {
    if (std::ranges::any_of(read_row(row), [](double pixel) { return !std::isnan(pixel); })) return row / image.height;
  }
  return 0;
}

// Maps a pixel's value to a level of the colour scale. The map is linear within the background's scatter and
// logarithmic above it, so that faint structure shows beside the peak.
class Stretch {
 public:
  explicit Stretch(std::vector<double> values) {
    std::erase_if(values, [](double value) { return std::isnan(value); });
    if (values.empty()) values.push_back(0);
    const auto [lowest, highest] = std::ranges::minmax(values);
    peak_ = highest;
    const auto [median, sigma] = background_of(std::move(values));
    background_ = median;
    const double range = highest > lowest ? highest - lowest : highest != 0 ? std::abs(highest) : 1;
    linear_width_ = std::max(4 * sigma, 1e-5 * range);
    // A few deep sidelobes may fall off the scale; an image that is mostly a negative source may not.
    const bool mostly_negative = background_ - lowest > highest - background_;
    low_ = mostly_negative ? lowest : std::max(lowest, background_ - 0.6 * linear_width_);
    high_ = highest > low_ ? highest : low_ + range;
    bottom_ = asinh_of(low_);
    top_ = asinh_of(high_);
  }

  double level(double value) const { return (asinh_of(value) - bottom_) / (top_ - bottom_); }
  double peak() const { return peak_; }
  double low() const { return low_; }
  double high() const { return high_; }

 private:
  double asinh_of(double value) const { return std::asinh((value - background_) / linear_width_); }

  double peak_, background_, linear_width_, low_, high_, bottom_, top_;
};

std::string number_text(double value, int digits = 3) {
  return fmt::format("{}{:.{}g}", value < 0 ? "−" : "", std::abs(value), digits);
}

// Formats `value` in the largest unit that does not exceed it. `units` must be in descending order.
std::string quantity_text(double value, std::initializer_list<std::pair<double, const char*>> units) {
  const auto* unit = std::find_if(units.begin(), units.end() - 1,
                                  [&](const auto& each) { return std::abs(value) >= 0.99995 * each.first; });
  return number_text(value / unit->first, 4) + unit->second;
}

void draw_titles(Canvas& canvas, const Box& area, const Panel& panel, std::int64_t channel, double peak) {
  const SkyImage& image = *panel.image;
  const auto frequency = [](double hz) {
    return quantity_text(hz, {{1e9, " GHz"}, {1e6, " MHz"}, {1e3, " kHz"}, {1, " Hz"}});
  };
  const auto angle = [](double rad) {
    return quantity_text(rad * 180 * 3600 / pi, {{3600, "°"}, {60, "′"}, {1, "″"}});
  };
  const std::string telescope = image.telescope.empty() ? "" : shortened(image.telescope, 40) + ": ";
  std::string title = fmt::format("{}{}{} at {}", telescope, panel.kind, stokes_label(image.stokes.front()).name,
                                  frequency(image.frequency_hz + static_cast<double>(channel) * image.bandwidth_hz));
  if (!image.beams.empty() && image.beams[channel].major_rad > 0) {
    title +=
        fmt::format(",  beam {} × {}", angle(image.beams[channel].major_rad), angle(image.beams[channel].minor_rad));
  }
  std::string start = to_iso_8601(image.start, 0);
  std::ranges::replace(start, 'T', ' ');
  canvas.titles(
      area, title,
      fmt::format("{} UTC,  {} band,  {} × {} pixels of {},  peak {} {}/beam", start, frequency(image.bandwidth_hz),
                  image.width, image.height, angle(image.pixel_rad), number_text(peak, 4), shortened(image.unit, 20)));
}

void draw_axes(Canvas& canvas, const Box& area, const SkyImage& image) {
  const Graticule graticule = make_graticule(image, area.width, area.height);
  for (int y = 0; y < area.height; ++y) {
    for (int x = 0; x < area.width; ++x) {
      if (graticule.on_line[y * area.width + x]) canvas.blend(area.left + x, area.top + y, white, 0.16);
    }
  }
  canvas.frame(area);

  // Near a pole the lines crowd together; a label that would touch the one before is left out.
  double first_free = -left_margin;
  for (const Tick& tick : graticule.ra_ticks) {
    canvas.fill({area.left + tick.position, area.bottom(), 1, tick_length});
    const double half_width = 0.5 * text_width(tick.label, label_height);
    if (tick.position - half_width < first_free) continue;
    canvas.text({area.left + tick.position + 0.5, area.bottom() + 23.0}, tick.label, {label_height, 0.5});
    first_free = tick.position + half_width + label_height;
  }
  first_free = -top_margin;
  double widest = 0;
  for (const Tick& tick : graticule.dec_ticks) {
    canvas.fill({area.left - tick_length, area.top + tick.position, tick_length, 1});
    if (tick.position < first_free) continue;
    canvas.text({area.left - 14.0, area.top + tick.position + 0.5}, tick.label, {label_height, 1});
    first_free = tick.position + 2 * label_height;
    widest = std::max(widest, text_width(tick.label, label_height));
  }
  canvas.text({area.left + 0.5 * area.width, area.bottom() + 60.0}, "Right ascension (ICRS)", {caption_height, 0.5});
  canvas.text({area.left - widest - 42, area.top + 0.5 * area.height}, "Declination (ICRS)",
              {caption_height, 0.5, true});
}

// Returns the values that could label the colour scale, with the roundest first.
std::vector<double> scale_values(const Stretch& stretch) {
  const int top_decade = static_cast<int>(
      std::floor(std::log10(std::max(-stretch.low(), stretch.high()) + std::numeric_limits<double>::min())));
  std::vector<double> values{0};
  for (const int digit : {1, 5, 2, 3}) {
    for (int decade = top_decade; decade > top_decade - 7; --decade) {
      values.insert(values.end(), {digit * std::pow(10.0, decade), -digit * std::pow(10.0, decade)});
    }
  }
  std::erase_if(values, [&](double value) { return value < stretch.low() || value > stretch.high(); });
  if (values.size() < 3) values.insert(values.end(), {stretch.low(), stretch.high()});
  return values;
}

void draw_colour_scale(Canvas& canvas, const Box& bar, const Stretch& stretch, const std::string& unit) {
  for (int y = 0; y < bar.height; ++y) {
    canvas.fill({bar.left, bar.top + y, bar.width, 1}, heat_colour(1 - y / (bar.height - 1.0)));
  }
  canvas.frame(bar);
  constexpr int least_gap = 48;
  std::vector<int> labelled;
  double widest = 0;
  for (const double value : scale_values(stretch)) {
    const int y = bar.top + static_cast<int>(std::lrint((1 - stretch.level(value)) * (bar.height - 1)));
    if (std::ranges::any_of(labelled, [&](int other) { return std::abs(y - other) < least_gap; })) continue;
    labelled.push_back(y);
    const std::string label = number_text(value, 6);
    canvas.fill({bar.right(), y, tick_length, 1});
    canvas.text({bar.right() + 14.0, y + 0.5}, label, {label_height});
    widest = std::max(widest, text_width(label, label_height));
  }
  canvas.text({bar.right() + widest + 38, bar.top + 0.5 * bar.height}, unit + "/beam", {caption_height, 0.5, true});
}

void draw_panel(Canvas& canvas, const Box& area, const Box& bar, const Panel& panel) {
  const SkyImage& image = *panel.image;
  const std::int64_t channel = channel_to_draw(image, panel.read_row);
  const std::vector<double> cells = resample(image, panel.read_row, channel, area);
  const Stretch stretch(cells);
  for (int y = 0; y < area.height; ++y) {
    for (int x = 0; x < area.width; ++x) {
      const double value = cells[y * area.width + x];
      canvas.blend(area.left + x, area.top + y, std::isnan(value) ? blank_colour : heat_colour(stretch.level(value)));
    }
  }
  draw_axes(canvas, area, image);
  draw_colour_scale(canvas, bar, stretch, shortened(image.unit, 20));
  draw_titles(canvas, area, panel, channel, stretch.peak());
}

}  // namespace

Box plot_area(const SkyImage& image) {
  const std::int64_t longer = std::max(image.width, image.height);
  const auto side = [&](std::int64_t pixels) { return std::max(static_cast<int>(pixels * plot_side / longer), 1); };
  return {left_margin, top_margin, side(image.width), side(image.height)};
}

Canvas plot_images(const std::vector<Panel>& panels) {
  constexpr int panel_width = left_margin + plot_side + right_margin;
  Box area = plot_area(*panels.front().image);
  const int bar_height = std::max(area.height, plot_side / 4);
  Canvas canvas(static_cast<int>(panels.size()) * panel_width, area.top + bar_height + bottom_margin);
  for (const Panel& panel : panels) {
    draw_panel(canvas, area, {area.right() + 26, area.top, 24, bar_height}, panel);
    area.left += panel_width;
  }
  return canvas;
}

}  // namespace fringekit::detail
