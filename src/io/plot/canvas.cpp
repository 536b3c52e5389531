#include "io/plot/canvas.hpp"

#include <cairo.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <system_error>
#include <utility>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/files/descriptor.hpp"

namespace fringekit::detail {
namespace {

using Context = std::unique_ptr<cairo_t, decltype(&cairo_destroy)>;

// A context lasts for one operation, so that between operations the pixels can be changed without telling Cairo.
Context draw_on(std::uint32_t* pixels, int width, int height, Colour colour = near_black) {
  cairo_surface_t* surface = cairo_image_surface_create_for_data(reinterpret_cast<unsigned char*>(pixels),
                                                                 CAIRO_FORMAT_RGB24, width, height, 4 * width);
  Context context(cairo_create(surface), cairo_destroy);
  cairo_surface_destroy(surface);
  cairo_set_source_rgb(context.get(), colour[0] / 255.0, colour[1] / 255.0, colour[2] / 255.0);
  return context;
}

void require_success(cairo_status_t status) {
  if (status != CAIRO_STATUS_SUCCESS) throw Error(fmt::format("cannot draw: {}", cairo_status_to_string(status)));
}

// Removes the first character from `text`. A byte that begins no UTF-8 sequence counts as a character.
std::string_view take_character(std::string_view& text) {
  const bool begins_sequence = (text[0] & 0xC0) == 0xC0;
  std::size_t bytes = 1;
  while (begins_sequence && bytes < std::min<std::size_t>(text.size(), 4) && (text[bytes] & 0xC0) == 0x80) ++bytes;
  return std::exchange(text, text.substr(bytes)).substr(0, bytes);
}

// The built-in font has only ASCII, so other signs are drawn as the characters that look most like them.
std::string to_ascii(std::string_view character) {
  constexpr std::pair<std::string_view, const char*> signs[] = {
      {"°", "o"}, {"′", "'"}, {"″", "\""}, {"−", "-"}, {"×", "x"}};
  for (const auto& [sign, ascii] : signs) {
    if (character == sign) return ascii;
  }
  return std::string(character[0] >= ' ' && character[0] <= '~' ? character : "?");
}

// Draws `text` from the origin along the x axis, and returns its width.
double show_text(cairo_t* cairo, std::string_view text, double height) {
  // This font is compiled into Cairo, so a picture depends on no font files. Hinting would make its strokes uneven.
  cairo_select_font_face(cairo, "@cairo:medium", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  cairo_font_options_t* options = cairo_font_options_create();
  cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
  cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
  cairo_set_font_options(cairo, options);
  cairo_font_options_destroy(options);
  const double font_size = height / 0.6;
  double x = 0;
  while (!text.empty()) {
    const std::string_view character = take_character(text);
    const bool is_raised = character == "°";
    cairo_set_font_size(cairo, is_raised ? 0.65 * font_size : font_size);
    cairo_move_to(cairo, x, is_raised ? -0.6 * height : 0);
    // The font's own space is too narrow to keep words apart.
    cairo_show_text(cairo, character == " " ? "  " : to_ascii(character).c_str());
    cairo_get_current_point(cairo, &x, nullptr);
  }
  require_success(cairo_status(cairo));
  return x;
}

}  // namespace

Canvas::Canvas(int width, int height)
    : width_(width), height_(height), pixels_(static_cast<std::size_t>(width) * height, 0xFFFFFF) {}

Colour Canvas::at(int x, int y) const {
  const auto byte = [pixel = pixels_[y * width_ + x]](int shift) { return static_cast<std::uint8_t>(pixel >> shift); };
  return {byte(16), byte(8), byte(0)};
}

void Canvas::blend(int x, int y, Colour colour, double opacity) {
  if (x < 0 || x >= width_ || y < 0 || y >= height_) return;
  const Colour old = at(x, y);
  std::uint32_t mixed = 0;
  for (int k = 0; k < 3; ++k) mixed = mixed << 8 | std::lrint(old[k] + opacity * (colour[k] - old[k]));
  pixels_[y * width_ + x] = mixed;
}

void Canvas::fill(const Box& box, Colour colour) {
  const Context context = draw_on(pixels_.data(), width_, height_, colour);
  cairo_rectangle(context.get(), box.left, box.top, box.width, box.height);
  cairo_fill(context.get());
  require_success(cairo_status(context.get()));
}

void Canvas::frame(const Box& box) {
  for (const int y : {box.top - 1, box.bottom()}) fill({box.left - 1, y, box.width + 2, 1});
  for (const int x : {box.left - 1, box.right()}) fill({x, box.top, 1, box.height});
}

void Canvas::text(Point position, std::string_view text, const TextStyle& style) {
  const Context context = draw_on(pixels_.data(), width_, height_, style.colour);
  cairo_translate(context.get(), position.x, position.y);
  if (style.upwards) cairo_rotate(context.get(), -pi / 2);
  cairo_translate(context.get(), -style.anchor * text_width(text, style.height), style.height / 2);
  show_text(context.get(), text, style.height);
}

void Canvas::titles(const Box& area, std::string_view title, std::string_view subtitle) {
  const auto fitted = [&](std::string_view line, double height) {
    return height * std::min(1.0, (width_ - area.left - 10) / std::max(text_width(line, height), 1.0));
  };
  const double left = area.left;
  text({left, area.top - 62.0}, title, {fitted(title, 20)});
  text({left, area.top - 28.0}, subtitle, {.height = fitted(subtitle, 13), .colour = {96, 96, 108}});
}

void Canvas::write_png(const StagedFile& file) const try {
  // Cairo only reads these pixels. It encodes them in memory, because it would not say why a file failed.
  const Context context = draw_on(const_cast<std::uint32_t*>(pixels_.data()), width_, height_);
  std::string png;
  const auto append = [](void* to, const unsigned char* bytes, unsigned count) noexcept {
    static_cast<std::string*>(to)->append(bytes, bytes + count);
    return CAIRO_STATUS_SUCCESS;
  };
  require_success(cairo_surface_write_to_png_stream(cairo_get_target(context.get()), append, &png));
  const Descriptor output(file.path(), O_WRONLY | O_CREAT | O_TRUNC);
  output.write(0, png);
  output.flush();
} catch (const std::system_error& error) {
  throw Error(fmt::format("{}: cannot be written: {}", file.target().string(), error.code().message()));
}

double text_width(std::string_view text, double height) {
  std::uint32_t pixel = 0;
  return show_text(draw_on(&pixel, 1, 1).get(), text, height);
}

std::string shortened(const std::string& name, std::size_t max_bytes) {
  return name.size() > max_bytes ? name.substr(0, max_bytes) + "..." : name;
}

}  // namespace fringekit::detail
