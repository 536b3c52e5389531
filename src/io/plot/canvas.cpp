#include "io/plot/canvas.hpp"

#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <map>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {
namespace {

double distance(Point point, const Segment& segment) {
  const double dx = segment.to.x - segment.from.x;
  const double dy = segment.to.y - segment.from.y;
  const double px = point.x - segment.from.x;
  const double py = point.y - segment.from.y;
  const double along = std::clamp((px * dx + py * dy) / std::max(dx * dx + dy * dy, 1e-12), 0.0, 1.0);
  return std::hypot(px - along * dx, py - along * dy);
}

}  // namespace

Canvas::Canvas(int width, int height, Colour background)
    : width_(width), height_(height), pixels_(static_cast<std::size_t>(width) * height, background) {}

void Canvas::blend(int x, int y, Colour colour, double opacity) {
  if (x < 0 || x >= width_ || y < 0 || y >= height_) return;
  Colour& pixel = pixels_[y * width_ + x];
  for (int k = 0; k < 3; ++k) {
    pixel[k] = static_cast<std::uint8_t>(std::lrint(pixel[k] + opacity * (colour[k] - pixel[k])));
  }
}

void Canvas::fill(const Box& box, Colour colour) {
  for (int y = box.top; y < box.bottom(); ++y) {
    for (int x = box.left; x < box.right(); ++x) blend(x, y, colour);
  }
}

void Canvas::frame(const Box& box, Colour colour) {
  for (const int y : {box.top - 1, box.bottom()}) fill({box.left - 1, y, box.width + 2, 1}, colour);
  for (const int x : {box.left - 1, box.right()}) fill({x, box.top, 1, box.height}, colour);
}

void Canvas::text(Point position, std::string_view text, const TextStyle& style) {
  const Lettering lettering = letter(text);
  const auto place = [&](Point point) {
    const double along = (point.x - style.anchor * lettering.width) * style.height;
    const double up = (point.y - 0.5) * style.height;
    return style.upwards ? Point{position.x - up, position.y - along} : Point{position.x + along, position.y - up};
  };
  // Each pixel is inked once, by its nearest segment, so that joints are no darker than the rest.
  const double reach = 0.055 * style.height + 0.5;
  std::map<std::pair<int, int>, double> ink;
  for (const Segment& stroke : lettering.segments) {
    const Segment segment{place(stroke.from), place(stroke.to)};
    const auto [left, right] = std::minmax(segment.from.x, segment.to.x);
    const auto [top, bottom] = std::minmax(segment.from.y, segment.to.y);
    for (auto y = static_cast<int>(top - reach); y < bottom + reach; ++y) {
      for (auto x = static_cast<int>(left - reach); x < right + reach; ++x) {
        const double cover = std::min(reach - distance({x + 0.5, y + 0.5}, segment), 1.0);
        if (cover > 0) ink[{x, y}] = std::max(ink[{x, y}], cover);
      }
    }
  }
  for (const auto& [pixel, cover] : ink) blend(pixel.first, pixel.second, style.colour, cover);
}

void Canvas::write_png(const StagedFile& file) const {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  png.width = width_;
  png.height = height_;
  png.format = PNG_FORMAT_RGB;
  png.flags = PNG_IMAGE_FLAG_FAST;
  errno = 0;
  if (png_image_write_to_file(&png, file.path().c_str(), 0, pixels_.data(), 0, nullptr) == 0) {
    throw Error(fmt::format("{}: cannot be written: {}", file.target().string(),
                            errno != 0 ? std::strerror(errno) : png.message));
  }
}

}  // namespace fringekit::detail
