#include "io/fits/fits_grid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "fringekit/astro/projection.hpp"
#include "fringekit/core/constants.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

/// A direction in degrees is not known better than this.
constexpr double rounding_rad = 1e-13;

void require_equatorial(const FitsArray& file, const FitsWcs& wcs) {
  const int longitude = wcs.longitude_axis();
  if (longitude < 0 || wcs.latitude_axis() < 0 || !wcs.type(longitude).starts_with("RA--")) {
    const int shown = std::max(longitude, 0);
    file.refuse(fmt::format("CTYPE{} is {}{}; expected axes of RA---SIN and DEC--SIN", shown + 1,
                            excerpt(wcs.type(shown)),
                            wcs.type(shown).starts_with("GL") ? ", in Galactic coordinates" : ""));
  }
  // Tools differ by tens of milliarcseconds in converting other frames, which is many degrees of phase.
  const std::string frame = lower_case(wcs.frame());
  const bool b1950 = states_b1950_as_text(file);
  if (b1950 || (frame != "icrs" && (wcs.equinox() != 2000 || (frame != "fk5" && frame != "j2000")))) {
    file.refuse(fmt::format("RADESYS is {} and EQUINOX {}; expected ICRS, or FK5 of 2000", excerpt(wcs.frame()),
                            b1950 ? 1950 : wcs.equinox()));
  }
  if (std::abs(wcs.centre().dec_rad) > pi / 2 + 1e-12) {
    file.refuse(fmt::format("CRVAL{} is not a declination", wcs.latitude_axis() + 1));
  }
}

std::string describe_departure(const FitsArray& file, const FitsWcs& wcs) {
  const std::string type = wcs.type(wcs.longitude_axis());
  if (type != "RA---SIN") return fmt::format("in the projection {}", excerpt(type));
  if (file.text(fmt::format("CTYPE{}", wcs.longitude_axis() + 1)).ends_with("ncp")) return "in the NCP projection";
  return "on a grid that its PV, PC or CD keys slant";
}

}  // namespace

void require_position_keys(const FitsArray& file, const FitsWcs& wcs) {
  const std::string cards = file.cards();
  const bool has_matrix = cards.find("CD1_") != std::string::npos || cards.find("CD2_") != std::string::npos ||
                          cards.find("CD3_") != std::string::npos || cards.find("CD00") != std::string::npos ||
                          file.number("PC1_1").value_or(1) != 1;
  for (const int axis : {wcs.longitude_axis(), wcs.latitude_axis()}) {
    for (const std::string_view stem : {"CRVAL", "CRPIX", "CDELT"}) {
      const std::string key = fmt::format("{}{}", stem, axis + 1);
      if (!file.number(key) && (stem != "CDELT" || !has_matrix)) file.refuse("has no " + key);
    }
  }
}

bool states_b1950_as_text(const FitsArray& file) {
  return (file.text("EQUINOX") + file.text("EPOCH")).starts_with("b1950") && file.text("RADESYS") != "icrs";
}

PixelGrid fit_pixel_grid(const FitsArray& file, const FitsWcs& wcs) {
  require_equatorial(file, wcs);
  require_position_keys(file, wcs);
  PixelGrid grid;
  grid.centre = wcs.centre();
  grid.width = wcs.size(std::min(wcs.longitude_axis(), wcs.latitude_axis()));
  grid.height = wcs.size(std::max(wcs.longitude_axis(), wcs.latitude_axis()));
  const auto last_x = static_cast<double>(std::max<std::int64_t>(grid.width - 1, 1));
  const auto last_y = static_cast<double>(std::max<std::int64_t>(grid.height - 1, 1));

  // (l, m) of a pixel, along axes that are turned as the grid's are.
  const auto place = [&](double x, double y) {
    const std::optional<Direction> direction = wcs.direction(x, y);
    const auto [l, m, n] = direction ? direction_cosines(*direction, grid.centre) : Vector3{};
    if (!(n > 0)) file.refuse("the image reaches past the horizon; expected l^2 + m^2 < 1 at every pixel");
    const double sine = std::sin(grid.turn_rad), cosine = std::cos(grid.turn_rad);
    return std::array{l * cosine - m * sine, l * sine + m * cosine};
  };
  const auto bottom = place(last_x / 2, 0), top = place(last_x / 2, last_y);
  if (std::abs(top[0] - bottom[0]) > rounding_rad) grid.turn_rad = std::atan2(top[0] - bottom[0], top[1] - bottom[1]);
  grid.first_l = place(0, last_y / 2)[0];
  grid.first_m = place(last_x / 2, 0)[1];
  grid.step_l = (place(last_x, last_y / 2)[0] - grid.first_l) / last_x;
  grid.step_m = (place(last_x / 2, last_y)[1] - grid.first_m) / last_y;
  if (!std::isnormal(grid.step_l) || !std::isnormal(grid.step_m)) file.refuse("its pixels have no size");

  // A projection's departure is smooth, so a few points find its largest value.
  constexpr int intervals = 8;
  for (int row = 0; row <= intervals; ++row) {
    for (int column = 0; column <= intervals; ++column) {
      const double x = last_x * column / intervals, y = last_y * row / intervals;
      const auto [l, m] = place(x, y);
      const double error_rad = std::hypot(l - grid.first_l - x * grid.step_l, m - grid.first_m - y * grid.step_m);
      if (error_rad > rounding_rad) grid.position_error_rad = std::max(grid.position_error_rad, error_rad);
    }
  }
  if (grid.position_error_rad > 0) grid.departure = describe_departure(file, wcs);
  return grid;
}

}  // namespace fringekit::detail
