#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fringekit/io/ionosphere.hpp"
#include "io/fits/fits_file.hpp"
#include "io/text/fields.hpp"

namespace fringekit {
namespace {

using detail::FitsArray;
using Units = std::map<std::string, double>;

/// An axis's step in the unit that `units` counts as 1.
double step_of(const FitsArray& fits, int axis, const Units& units, const char* key) {
  const std::optional<double> step = fits.number(fmt::format("CDELT{}", axis));
  const auto unit = units.find(fits.text(fmt::format("CUNIT{}", axis)));
  if (!step || !(*step > 0) || unit == units.end()) {
    fits.refuse(fmt::format("needs a CDELT{0} above 0 and a CUNIT{0} of {1}; or give {2}", axis,
                            units.contains("m") ? "m or km" : "s, min or h", key));
  }
  return *step * unit->second;
}

double pixel_of(const FitsArray& fits, const std::vector<std::int64_t>& shape) {
  const Units lengths{{"", 1}, {"m", 1}, {"km", 1e3}};
  for (const int axis : {1, 2}) {
    const std::string type = fits.text(fmt::format("CTYPE{}", axis));
    if (type.starts_with("ra") || type.starts_with("dec") || type.starts_with(axis == 1 ? "y" : "x") ||
        type.starts_with(axis == 1 ? "north" : "east")) {
      fits.refuse(fmt::format("has the CTYPE{} {}; expected distances towards the east and then the north", axis,
                              detail::excerpt(type)));
    }
  }
  const double pixel_m = step_of(fits, 1, lengths, "ionosphere.pixel_m");
  if (fits.number("CDELT2") && std::abs(step_of(fits, 2, lengths, "ionosphere.pixel_m") / pixel_m - 1) > 1e-6) {
    fits.refuse("has another CDELT2 than CDELT1; expected square pixels");
  }
  for (const int axis : {1, 2}) {
    const auto number = [&](const char* key) { return fits.number(fmt::format("{}{}", key, axis)); };
    const std::optional<double> reference = number("CRPIX");
    if (!reference) continue;
    const double origin = *reference - number("CRVAL").value_or(0) / number("CDELT").value_or(pixel_m);
    if (const std::int64_t middle = shape[axis - 1] / 2 + 1; std::abs(origin - static_cast<double>(middle)) > 1) {
      fits.refuse(
          fmt::format("has its origin at pixel {} of axis {}, but the array is taken to lie under pixel {}; give "
                      "ionosphere.pixel_m to pass over the header",
                      origin, axis, middle));
    }
  }
  return pixel_m;
}

double interval_of(const FitsArray& fits) {
  const double interval_s = step_of(fits, 3, {{"", 1}, {"s", 1}, {"min", 60}, {"h", 3600}}, "ionosphere.interval_s");
  const double first =
      fits.number("CRVAL3").value_or(0) + (1 - fits.number("CRPIX3").value_or(1)) * fits.number("CDELT3").value_or(0);
  if (fits.text("CTYPE3").starts_with("freq") || first != 0) {
    fits.refuse("needs a third axis of time that starts at 0; give ionosphere.interval_s to pass over the header");
  }
  return interval_s;
}

}  // namespace

TecCube read_tec_cube(const std::filesystem::path& path, const TecCubeOptions& options) {
  const FitsArray fits(path);
  const std::vector<std::int64_t> shape = fits.shape();
  if (shape.size() < 2 || std::ranges::count(shape, 0) > 0)
    fits.refuse("is no TEC screen; expected axes of x, y and time");
  TecCube cube{shape[0], shape[1], shape.size() > 2 ? shape[2] : 1, 0, 0, {}};
  if (options.as_oskar) {
    cube.pixel_m = options.pixel_m.value_or(fits.number("CDELT1").value_or(0));
    cube.interval_s = options.interval_s.value_or(std::max(fits.number("CDELT3").value_or(0), 0.0));
    if (!(cube.pixel_m > 0)) fits.refuse("needs a CDELT1 above 0; or give external_tec_screen/screen_pixel_size_m");
  } else {
    for (std::size_t axis = 3; axis < shape.size(); ++axis) {
      if (shape[axis] > 1)
        fits.refuse(fmt::format("has {} planes along axis {}; expected only x, y and time", shape[axis], axis + 1));
    }
    if (const std::string unit = fits.text("BUNIT"); !unit.empty() && unit != "tecu" && unit != "tec") {
      fits.refuse(fmt::format("has the BUNIT {}; expected TECU", detail::excerpt(unit)));
    }
    cube.pixel_m = options.pixel_m ? *options.pixel_m : pixel_of(fits, shape);
    if (cube.planes > 1) cube.interval_s = options.interval_s ? *options.interval_s : interval_of(fits);
  }
  cube.read_plane = [fits, shape](std::int64_t plane) {
    std::vector<std::int64_t> corner(shape.size()), size(shape.size(), 1);
    std::copy_n(shape.begin(), 2, size.begin());
    if (shape.size() > 2) corner[2] = plane;
    return fits.values(corner, size);
  };
  return cube;
}

}  // namespace fringekit
