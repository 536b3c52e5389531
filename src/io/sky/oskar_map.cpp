#include "io/sky/oskar_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringekit/astro/axes.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/io/quantities.hpp"
#include "io/sky/map.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail::sky {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, std::string_view problem) {
  throw InputError(fmt::format("{}: {}", path.string(), problem));
}

/// The direction whose components along three axes are `along`.
Direction combined(const Vector3& along, const Axes& axes) { return direction_along(project(transposed(axes), along)); }

/// The size of a pixel along axis 1 or 2.
double step_rad(const FitsArray& fits, int axis) {
  double step_deg = fits.number(fmt::format("CDELT{}", axis)).value_or(0);
  if (step_deg == 0 && fits.number("CD1_2").value_or(0) == 0 && fits.number("CD2_1").value_or(0) == 0) {
    step_deg = fits.number(fmt::format("CD{0}_{0}", axis)).value_or(0);
  }
  if (step_deg == 0) fits.refuse(fmt::format("has no CDELT{}, from which OSKAR takes the size of a pixel", axis));
  return std::abs(step_deg) * degree;
}

/// OSKAR takes every image for a SIN projection with square pixels and east on the left, whatever its header says.
MapPixels image_pixels(const fs::path& path, const FitsArray& fits) {
  if (const std::string type = fits.text("CTYPE1"); !type.empty() && !type.starts_with("ra")) {
    fits.refuse(fmt::format("CTYPE1 is {}, which OSKAR would take for right ascension; give it as TOML's sky.files",
                            excerpt(fits.text_as_written("CTYPE1"))));
  }
  const auto required = [&](const std::string& key) {
    if (const auto value = fits.number(key)) return *value;
    fits.refuse("has no " + key);
  };
  const Axes axes = tangent_axes(required("CRVAL1") * degree, required("CRVAL2") * degree);
  const double centre_x = required("CRPIX1"), centre_y = required("CRPIX2");
  const double step = step_rad(fits, 2);
  const std::int64_t width = fits.shape()[0];

  MapPixels pixels;
  pixels.count = width * fits.shape()[1];
  pixels.row = width;
  pixels.frame = Frame{};
  pixels.direction = [=](std::int64_t pixel) {
    const std::int64_t x = pixel % width + 1, y = pixel / width + 1;
    const double l = (centre_x - static_cast<double>(x)) * std::sin(step);
    const double m = (static_cast<double>(y) - centre_y) * std::sin(step);
    if (!(l * l + m * m <= 1)) refuse(path, fmt::format("pixel ({}, {}) is not on the sphere; expected 0", x, y));
    return combined({l, m, std::sqrt(1 - (l * l + m * m))}, axes);
  };
  pixels.solid_angle_sr = [step](std::int64_t /*pixel*/) { return step * step; };
  pixels.projected_sr = std::pow(step_rad(fits, 1), 2);
  return pixels;
}

SkyMap open_image(const fs::path& path) {
  const FitsArray fits(path);
  const std::vector<std::int64_t> shape = fits.shape();
  if (shape.size() < 2) fits.refuse("has one axis; expected an image");
  MapPlane plane;
  plane.path = path;
  plane.unit_text = fits.text_as_written("BUNIT");
  plane.beam_sr = header_beam_sr(fits);
  for (std::size_t axis = 1; axis <= shape.size(); ++axis) {
    if (!fits.text(fmt::format("CTYPE{}", axis)).starts_with("freq")) continue;
    plane.frequency_hz = fits.number(fmt::format("CRVAL{}", axis)).value_or(0);
  }
  plane.read = [fits, shape](std::int64_t first, std::int64_t count) {
    std::vector<std::int64_t> corner(shape.size()), size(shape.size(), 1);
    corner[1] = first / shape[0];
    size[0] = shape[0];
    size[1] = count / shape[0];
    return fits.values(corner, size, Blanks::as_nan);
  };
  return {image_pixels(path, fits), {plane}};
}

/// OSKAR turns a Galactic map to FK5, which is 3e-8 rad from ICRS and so shows in the phases.
SkyMap open_healpix(const fs::path& path) {
  SkyMap map = open_first_healpix_column(path);
  MapPixels& pixels = map.pixels;
  if (!pixels.frame) refuse(path, "has no COORDSYS; expected C or G, since OSKAR does not use the setting coord_sys");
  if (pixels.frame->kind != Frame::Kind::galactic) return map;
  pixels.frame = Frame{};
  pixels.direction = [galactic = pixels.direction](std::int64_t pixel) {
    constexpr Axes galactic_axes{{-0.054875539726, -0.873437108010, -0.483834985808},
                                 {0.494109453312, -0.444829589425, 0.746982251810},
                                 {-0.867666135858, -0.198076386122, 0.455983795705}};
    return combined(unit_vector(galactic(pixel)), galactic_axes);
  };
  return map;
}

void settle_unit(MapPlane& plane, const OskarMapOptions& options) {
  const bool by_default = options.overrides_unit || plane.unit_text.empty();
  plane.unit = by_default ? options.default_unit : parse_map_unit(plane.unit_text);
  constexpr std::string_view remedy = "or set default_map_units and override_map_units";
  if (!plane.unit) {
    refuse(plane.path,
           fmt::format("has the unit {}; expected Jy/beam, Jy/pixel, K or mK, {}", excerpt(plane.unit_text), remedy));
  }
  if (plane.unit->kind == MapUnit::Kind::jy_per_beam && plane.beam_sr == 0) {
    refuse(plane.path, fmt::format("is taken to be in Jy/beam, but has no BMAJ and BMIN; add them, {}", remedy));
  }
  // OSKAR reads only the K.
  if (plane.unit->kind == MapUnit::Kind::kelvin_cmb) plane.unit->kind = MapUnit::Kind::kelvin;
  if (plane.unit->is_temperature() && plane.frequency_hz == 0) {
    refuse(plane.path, "is in kelvin, so it needs a FREQ axis or sky/healpix_fits/freq_hz");
  }
}

/// The greatest value, or 0 if that is greater.
double peak_of(const SkyMap& map) {
  const std::int64_t strip = map.pixels.row * std::max<std::int64_t>((1 << 22) / map.pixels.row, 1);
  double peak = 0;
  for (std::int64_t first = 0; first < map.pixels.count; first += strip) {
    for (const double value : map.planes.front().read(first, std::min(strip, map.pixels.count - first))) {
      peak = std::fmax(peak, value);
    }
  }
  return peak;
}

}  // namespace

Sky read_oskar_map(const fs::path& path, const OskarMapOptions& options) {
  SkyMap map = is_image_map(path) ? open_image(path) : open_healpix(path);
  MapPlane& plane = map.planes.front();
  if (plane.frequency_hz == 0) plane.frequency_hz = options.frequency_hz;
  settle_unit(plane, options);
  double least = options.min_value;
  if (options.min_peak_fraction > 0) least = std::max(least, options.min_peak_fraction * peak_of(map));
  plane.read = [read = plane.read, least](std::int64_t first, std::int64_t count) {
    std::vector<double> values = read(first, count);
    for (double& value : values) value = value < least ? 0 : value;
    return values;
  };
  return sources_of(map, [&](const MapPlane& only) { return only.frequency_hz > 0 ? options.spectral_index : 0; }, {});
}

}  // namespace fringekit::detail::sky
