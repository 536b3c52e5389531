#include "io/plot/font.hpp"

#include <algorithm>
#include <cmath>
#include <locale>
#include <sstream>
#include <string>

#include "fringekit/core/constants.hpp"

namespace fringekit::detail {
namespace {

constexpr double capital_height = 14;  // Small letters reach 10, and descend to -4.
constexpr double letter_gap = 3.6;
constexpr double space_width = 6;

// "M x y" starts a stroke and "L x y" carries it on. "O x y rx ry from to" starts one with an arc of an ellipse,
// between angles in degrees anticlockwise from the right, and "A" carries it on with such an arc.
struct Glyph {
  std::string_view character;
  std::string_view path;
};

constexpr Glyph glyphs[] = {
    {"?", "O 3.5 10.8 3.5 3.2 160 -50 L 3.5 6.3 L 3.5 4.3 M 3.5 0 L 3.5 .5"},
    {"0", "O 4 9 4 5 0 180 A 4 5 4 5 180 360 L 8 9"},
    {"1", "M 1 11.5 L 4.3 14 L 4.3 0 M 0.8 0 L 7.8 0"},
    {"2", "O 4 10.3 3.8 3.7 160 -35 L 0 0 L 8 0"},
    {"3", "O 3.9 10.7 3.6 3.3 155 -90 L 3 7.4 A 3.9 3.7 4.1 3.7 90 -160"},
    {"4", "M 6.2 0 L 6.2 14 L 0 3.8 L 8.5 3.8"},
    {"5", "M 7.3 14 L 1.2 14 L .6 7.6 A 3.6 4.4 4.4 4.4 125 -145"},
    {"6", "O 5 7 5 7 65 180 A 4 4.3 4 4.3 180 540"},
    {"7", "M 0 14 L 8 14 L 2.8 0"},
    {"8", "O 4 10.8 3.5 3.2 0 360 O 4 3.8 4 3.8 0 360"},
    {"9", "O 3 7 5 7 -115 0 A 4 9.7 4 4.3 0 360"},
    {"A", "M 0 0 L 5.3 14 L 10.6 0 M 1.7 4.3 L 8.9 4.3"},
    {"B", "M 0 7.5 A 4.5 10.75 3.5 3.25 -90 90 L 0 14 L 0 0 A 4.8 3.75 3.9 3.75 -90 90"},
    {"C", "O 6.2 7 6.2 7 45 315"},
    {"D", "M 0 0 A 4 7 6.2 7 -90 90 L 0 14 L 0 0"},
    {"E", "M 8 14 L 0 14 L 0 0 L 8 0 M 0 7.3 L 7.3 7.3"},
    {"F", "M 8 14 L 0 14 L 0 0 M 0 7.3 L 7 7.3"},
    {"G", "O 6.2 7 6.2 7 45 320 L 11 6.5 L 6.8 6.5"},
    {"H", "M 0 0 L 0 14 M 9.5 0 L 9.5 14 M 0 7.3 L 9.5 7.3"},
    {"I", "M .4 0 L .4 14"},
    {"J", "M 6.4 14 A 3.2 3.6 3.2 3.6 0 -170"},
    {"K", "M 0 0 L 0 14 M 8.6 14 L 0 5.2 M 3 8.2 L 9 0"},
    {"L", "M 0 14 L 0 0 L 7.5 0"},
    {"M", "M 0 0 L 0 14 L 6 2 L 12 14 L 12 0"},
    {"N", "M 0 0 L 0 14 L 9.5 0 L 9.5 14"},
    {"O", "O 6 7 6 7 0 360"},
    {"P", "M 0 0 L 0 14 A 4.4 10 4 4 90 -90 L 0 6"},
    {"Q", "O 6 7 6 7 0 360 M 7.5 3.3 L 11.5 -1.2"},
    {"R", "M 0 0 L 0 14 A 4.4 10.25 3.9 3.75 90 -90 L 0 6.5 M 4.6 6.5 L 8.8 0"},
    {"S", "O 4.4 10.6 4 3.4 25 255 A 4.3 3.6 4.3 3.6 75 -160"},
    {"T", "M 0 14 L 10 14 M 5 14 L 5 0"},
    {"U", "M 0 14 A 4.75 4.6 4.75 4.6 180 360 L 9.5 14"},
    {"V", "M 0 14 L 5.2 0 L 10.4 14"},
    {"W", "M 0 14 L 3.6 0 L 7.5 13 L 11.4 0 L 15 14"},
    {"X", "M 0 0 L 9.5 14 M 0 14 L 9.5 0"},
    {"Y", "M 0 14 L 5 6.3 L 10 14 M 5 6.3 L 5 0"},
    {"Z", "M .3 14 L 9 14 L 0 0 L 9.2 0"},
    {"a", "O 3.8 7.2 3.4 2.8 150 0 L 7.2 0 M 7.2 5.7 A 3.2 2.85 3.2 2.85 90 300 L 7.2 2.4"},
    {"b", "M 0 14.5 L 0 0 O 4 5 4 5 0 360"},
    {"c", "O 4.3 5 4.3 5 48 312"},
    {"d", "M 8 14.5 L 8 0 O 4 5 4 5 0 360"},
    {"e", "M 0 5.2 A 4.1 5 4.1 5 2 318"},
    {"f", "O 4.8 11.8 2.6 2.7 70 180 L 2.2 0 M 0 10 L 5.2 10"},
    {"g", "M 8 10 A 4.1 -.5 3.9 3.5 0 -150 O 4 5.2 4 4.8 0 360"},
    {"h", "M 0 14.5 L 0 0 O 3.7 6.3 3.7 3.7 180 0 L 7.4 0"},
    {"i", "M .2 0 L .2 10 M .2 13.6 L .2 14"},
    {"j", "M 2.4 10 A .2 -1.7 2.2 2.3 0 -95 M 2.4 13.6 L 2.4 14"},
    {"k", "M 0 14.5 L 0 0 M 6.4 10 L 0 3.8 M 2.3 6 L 6.9 0"},
    {"l", "M .2 14.5 L .2 0"},
    {"m", "M 0 10 L 0 0 O 3.1 6.7 3.1 3.3 180 0 L 6.2 0 O 9.3 6.7 3.1 3.3 180 0 L 12.4 0"},
    {"n", "M 0 10 L 0 0 O 3.7 6.3 3.7 3.7 180 0 L 7.4 0"},
    {"o", "O 4.3 5 4.3 5 0 360"},
    {"p", "M 0 10 L 0 -4 O 4 5 4 5 0 360"},
    {"q", "M 8 10 L 8 -4 O 4 5 4 5 0 360"},
    {"r", "M 0 10 L 0 0 O 4 5.8 4 4.2 180 80"},
    {"s", "O 3.4 7.6 3.1 2.4 30 255 A 3.3 2.5 3.4 2.5 75 -160"},
    {"t", "M 1.8 13 A 4 2.3 2.2 2.3 180 300 M 0 10 L 5 10"},
    {"u", "M 0 10 A 3.7 3.7 3.7 3.7 180 360 M 7.4 10 L 7.4 0"},
    {"v", "M 0 10 L 4 0 L 8 10"},
    {"w", "M 0 10 L 2.9 0 L 6 9.5 L 9.1 0 L 12 10"},
    {"x", "M 0 0 L 7.4 10 M 0 10 L 7.4 0"},
    {"y", "M 0 10 L 4 0 M 8 10 L 2.9 -2.8 L 2 -3.8 L .6 -4"},
    {"z", "M .2 10 L 7 10 L 0 0 L 7.2 0"},
    {".", "O .4 .4 .3 .3 0 360"},
    {",", "M 1 .8 L 0 -2.4"},
    {":", "O .4 .4 .3 .3 0 360 O .4 9 .3 .3 0 360"},
    {"-", "M 0 5.5 L 4.4 5.5"},
    {"_", "M 0 -2 L 8 -2"},
    {"+", "M 0 6.3 L 8 6.3 M 4 2.3 L 4 10.3"},
    {"*", "M 3 14 L 3 8 M .4 12.5 L 5.6 9.5 M .4 9.5 L 5.6 12.5"},
    {"=", "M 0 4 L 8 4 M 0 8.4 L 8 8.4"},
    {"/", "M 0 -1.5 L 5.5 14.5"},
    {"(", "O 8 6 8 11 128 232"},
    {")", "O -4.9 6 8 11 52 -52"},
    {"'", "M 0 14 L 0 10"},
    {"−", "M 0 6.3 L 8 6.3"},
    {"×", "M 0 3 L 6.6 9.6 M 0 9.6 L 6.6 3"},
    {"°", "O 2.3 11.7 2.3 2.3 0 360"},
    {"′", "M 1.3 14.3 L 0 9.8"},
    {"″", "M 1.3 14.3 L 0 9.8 M 4.5 14.3 L 3.2 9.8"},
};

// Removes the first character from `text`.
const Glyph& take_glyph(std::string_view& text) {
  std::size_t bytes = 1;
  while (bytes < text.size() && (text[bytes] & 0xC0) == 0x80) ++bytes;
  const Glyph* found = std::ranges::find(glyphs, text.substr(0, bytes), &Glyph::character);
  text.remove_prefix(bytes);
  return found == std::end(glyphs) ? glyphs[0] : *found;
}

// Returns how far right the glyph reaches.
double trace(const Glyph& glyph, double left, std::vector<Segment>& segments) {
  Point pen;
  double right = left;
  const auto go = [&](double x, double y, bool drawing) {
    const Point next{(left + x) / capital_height, y / capital_height};
    if (drawing) segments.push_back({pen, next});
    pen = next;
    right = std::max(right, left + x);
  };
  std::istringstream path{std::string(glyph.path)};
  path.imbue(std::locale::classic());
  char command = 0;
  for (double x = 0, y = 0; path >> command >> x >> y;) {
    if (command == 'M' || command == 'L') {
      go(x, y, command == 'L');
      continue;
    }
    double rx = 0, ry = 0, from = 0, to = 0;
    path >> rx >> ry >> from >> to;
    constexpr int steps = 24;
    for (int step = 0; step <= steps; ++step) {
      const double angle = (from + (to - from) * step / steps) * pi / 180;
      go(x + rx * std::cos(angle), y + ry * std::sin(angle), step > 0 || command == 'A');
    }
  }
  return right;
}

}  // namespace

Lettering letter(std::string_view text) {
  Lettering lettering;
  double left = 0;
  while (!text.empty()) {
    if (text.front() == ' ') {
      left += space_width;
      text.remove_prefix(1);
      continue;
    }
    const double right = trace(take_glyph(text), left, lettering.segments);
    lettering.width = right / capital_height;
    left = right + letter_gap;
  }
  return lettering;
}

}  // namespace fringekit::detail
