#include "fringekit/io/image_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/instrument/fits_file.hpp"
#include "io/text/fields.hpp"

namespace fringekit {
namespace {

using detail::FitsArray;
using detail::FitsAxis;

constexpr std::int64_t most_planes = 1 << 16;

void require_equatorial(const FitsArray& fits, const std::vector<FitsAxis>& axes) {
  if (axes.size() < 2 || axes[0].type != "ra---sin" || axes[1].type != "dec--sin") {
    const bool galactic = axes[0].type.starts_with("gl");
    fits.refuse(fmt::format("CTYPE1 is {}{}; expected RA---SIN, and DEC--SIN as CTYPE2", detail::excerpt(axes[0].type),
                            galactic ? ", in Galactic coordinates" : ""));
  }
  const std::string frame = fits.text("RADESYS").empty() ? fits.text("RADECSYS") : fits.text("RADESYS");
  const double equinox = fits.number("EQUINOX").value_or(fits.number("EPOCH").value_or(2000));
  if (frame != "icrs" && (equinox != 2000 || !(frame.empty() || frame == "fk5"))) {
    fits.refuse(fmt::format("is in the frame '{}' of equinox {}; expected ICRS, or FK5 of 2000", frame, equinox));
  }
  const std::pair<const char*, double> upright[] = {{"CROTA1", 0}, {"CROTA2", 0}, {"PC1_1", 1},    {"PC1_2", 0},
                                                    {"PC2_1", 0},  {"PC2_2", 1},  {"CD1_2", 0},    {"CD2_1", 0},
                                                    {"PV2_1", 0},  {"PV2_2", 0},  {"LONPOLE", 180}};
  for (const auto& [key, expected] : upright) {
    const double value = fits.number(key).value_or(expected);
    if (std::abs(value - expected) < 1e-12) continue;
    fits.refuse(fmt::format("{} is {}; expected {}: a turned or slanted grid is not supported", key, value, expected));
  }
}

PixelGrid read_grid(const FitsArray& fits, const std::vector<FitsAxis>& axes) {
  require_equatorial(fits, axes);
  std::array<double, 2> centre{}, first{}, step{};
  for (int k = 0; k < 2; ++k) {
    const auto needed = [&](const char* stem) {
      const std::optional<double> value = fits.number(stem + std::to_string(k + 1));
      if (!value || !std::isfinite(*value)) fits.refuse(fmt::format("has no {}{}", stem, k + 1));
      return *value;
    };
    centre[k] = needed("CRVAL") * fits.radians_per_unit(axes[k]);
    step[k] = axes[k].step * fits.radians_per_unit(axes[k]);
    first[k] = (1 - needed("CRPIX")) * step[k];
    if (!std::isnormal(step[k]))
      fits.refuse(fmt::format("CDELT{} is {}; expected a pixel's size", k + 1, axes[k].step));
  }
  if (std::abs(centre[1]) > pi / 2 + 1e-12) fits.refuse("CRVAL2 is not a declination");
  return {{centre[0], centre[1]}, axes[0].size, axes[1].size, first[0], first[1], step[0], step[1]};
}

bool same_grid(const PixelGrid& a, const PixelGrid& b) {
  const auto numbers = [](const PixelGrid& grid) {
    return std::array{grid.centre.ra_rad, grid.centre.dec_rad, grid.first_l, grid.first_m, grid.step_l, grid.step_m};
  };
  return a.width == b.width && a.height == b.height && numbers(a) == numbers(b);
}

void check_unit(const FitsArray& fits, const std::string& name) {
  const std::string unit = fits.text("BUNIT");
  if (unit == "jy/beam") {
    // Some versions of WSClean label their models so, but give them no beam.
    if (fits.number("BMAJ").value_or(0) == 0) return;
    detail::warn(name + ": is in Jy/beam, as a restored image is; each pixel is taken as a point of that many Jy");
  } else if (!unit.empty() && unit != "jy" && unit != "jy/pixel" && unit != "jy/pix" && unit != "jy pix-1") {
    fits.refuse(fmt::format("BUNIT is {}; expected Jy/pixel", detail::excerpt(unit)));
  }
}

ModelPlane plane_at(const FitsArray& fits, const std::vector<FitsAxis>& axes, std::int64_t first_value) {
  ModelPlane plane;
  for (auto axis = axes.begin() + 2; axis != axes.end(); ++axis) {
    const double value = axis->at(first_value / axis->stride % axis->size);
    if (axis->type == "stokes") {
      if (value != 1 && value != 2 && value != 3 && value != 4) {
        fits.refuse(fmt::format("its STOKES axis holds {}; expected 1 to 4, for I, Q, U and V", value));
      }
      plane.stokes = static_cast<int>(value) - 1;
    } else if (axis->type.starts_with("freq")) {
      plane.frequency_hz = value * fits.hz_per_unit(*axis);
    } else if (axis->size > 1) {
      fits.refuse(fmt::format("CTYPE{} is {}; expected FREQ or STOKES", axis->number, detail::excerpt(axis->type)));
    }
  }
  return plane;
}

}  // namespace

ImageModel open_image_model(const std::vector<std::filesystem::path>& paths) {
  ImageModel model;
  std::map<std::pair<int, double>, std::string> taken;
  for (const std::filesystem::path& path : paths) {
    const FitsArray fits(path);
    const std::vector<FitsAxis> axes = fits.axes();
    const PixelGrid grid = read_grid(fits, axes);
    if (model.planes.empty()) model.grid = grid;
    if (!same_grid(grid, model.grid)) {
      fits.refuse(fmt::format("has other pixels than {}; add it in a run of its own", paths.front().string()));
    }
    check_unit(fits, path.string());
    const std::int64_t pixels = grid.width * grid.height;
    for (std::int64_t first = 0; first < axes.back().stride * axes.back().size; first += pixels) {
      if (std::ssize(model.planes) == most_planes)
        fits.refuse(fmt::format("is past the limit of {} planes", most_planes));
      ModelPlane& plane = model.planes.emplace_back(plane_at(fits, axes, first));
      plane.name = path.string();
      plane.read = [path, first, pixels] { return FitsArray(path).values(first, pixels); };
      const auto [earlier, is_new] = taken.try_emplace({plane.stokes, plane.frequency_hz}, plane.name);
      if (is_new) continue;
      fits.refuse(fmt::format("has Stokes {} at {} Hz, as {} has; add it in a run of its own", "IQUV"[plane.stokes],
                              plane.frequency_hz, earlier->second));
    }
  }
  return model;
}

}  // namespace fringekit
