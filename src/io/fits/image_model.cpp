#include "fringekit/io/image_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "fringekit/core/error.hpp"
#include "io/fits/fits_grid.hpp"
#include "io/text/fields.hpp"

namespace fringekit {
namespace {

namespace fs = std::filesystem;
using detail::FitsArray;
using detail::FitsWcs;
using Corner = std::vector<std::int64_t>;

constexpr std::int64_t most_planes = 1 << 16;

bool same_grid(const PixelGrid& a, const PixelGrid& b) {
  const auto numbers = [](const PixelGrid& grid) {
    const auto width = static_cast<double>(grid.width), height = static_cast<double>(grid.height);
    return std::array{grid.centre.ra_rad,
                      grid.centre.dec_rad,
                      grid.first_l,
                      grid.first_m,
                      width * grid.step_l,
                      height * grid.step_m,
                      grid.turn_rad * height * grid.step_m,
                      grid.position_error_rad};
  };
  return a.width == b.width && a.height == b.height &&
         std::ranges::equal(numbers(a), numbers(b), [](double x, double y) { return std::abs(x - y) < 1e-13; });
}

bool has_restoring_beam(const FitsArray& fits) {
  // CASA lists a beam for each plane in a table, and AIPS keeps its beam in the history.
  return fits.number("BMAJ").value_or(0) > 0 || fits.text("CASAMBM") == "t" ||
         fits.cards().find("CLEAN BMAJ=") != std::string::npos;
}

/// CLEAN leaves most of a model at exactly 0, right up to its components. A beam spreads each over its neighbours.
bool has_bare_components(const ModelPlane& plane) {
  const std::vector<double> pixels = plane.read();
  const double peak = std::abs(std::ranges::max(pixels, {}, [](double jy) { return std::abs(jy); }));
  const auto is_edge = [&](double before, double jy) { return before == 0 && std::abs(jy) > 1e-6 * peak; };
  return 2 * std::ranges::count(pixels, 0.0) > std::ssize(pixels) &&
         (peak == 0 || std::ranges::adjacent_find(pixels, is_edge) != pixels.end());
}

void check_unit(const FitsArray& fits, const fs::path& path, std::span<const ModelPlane> planes) {
  std::string unit = fits.text("BUNIT");
  std::erase_if(unit, [](char c) { return c == ' ' || c == '.' || c == '^' || c == '*'; });
  const auto is_one_of = [&](std::initializer_list<std::string_view> units) {
    return std::ranges::count(units, unit) > 0;
  };
  if (is_one_of({"jy", "jy/pixel", "jy/pix", "jypixel-1", "jypix-1", "pixel-1jy", "pix-1jy"})) return;
  if (!is_one_of({"", "jy/beam", "jybeam-1", "beam-1jy"})) {
    fits.refuse(fmt::format("BUNIT is {}; expected Jy/pixel", detail::excerpt(fits.text("BUNIT"))));
  }
  if (unit.empty() && !has_restoring_beam(fits)) return;
  // WSClean labels a model as it does its images, with their beam too.
  const bool by_wsclean = fits.text("ORIGIN") == "wsclean";
  const std::string stem = path.stem().string();
  if (by_wsclean && (stem.ends_with("-model") || stem.ends_with("-model-pb"))) return;
  if ((by_wsclean || !has_restoring_beam(fits)) && std::ranges::all_of(planes, has_bare_components)) return;
  fits.refuse(
      fmt::format("{}, as a restored, dirty or residual image {}; give the model image in Jy/pixel, such as WSClean's "
                  "NAME-model.fits or CASA's NAME.model",
                  unit.empty() ? "has a restoring beam and no BUNIT" : "is in Jy/beam", unit.empty() ? "does" : "is"));
}

/// Nothing in the header tells a Taylor term from a flux, but CASA and ASKAPsoft name the files so.
void refuse_taylor_term(const FitsArray& fits, const fs::path& path) {
  const std::string name = detail::lower_case(path.filename().string());
  for (char term = '1'; term <= '9'; ++term) {
    for (const std::string_view stem : {".tt", "_tt", "-tt", ".taylor."}) {
      if (name.find(fmt::format("{}{}.", stem, term)) == std::string::npos) continue;
      fits.refuse(fmt::format(
          "is Taylor term {} by its name, and so not a flux; give a cube that is made from the terms", term));
    }
  }
}

int stokes_of(const FitsArray& fits, double code) {
  if (code >= -8 && code <= -1) {
    fits.refuse(fmt::format("its STOKES axis holds {}, which is {}; expected I, Q, U or V, so image those", code,
                            std::array{"RR", "LL", "RL", "LR", "XX", "YY", "XY", "YX"}[static_cast<int>(-code) - 1]));
  }
  if (code != 1 && code != 2 && code != 3 && code != 4) {
    fits.refuse(fmt::format("its STOKES axis holds {}; expected 1 to 4, for I, Q, U and V", code));
  }
  if (code == 3 && fits.text("POLCCONV") == "cosmo")
    fits.refuse("POLCCONV is COSMO; expected the IAU's sign of Stokes U");
  return static_cast<int>(code) - 1;
}

ModelPlane plane_at(const FitsArray& fits, const FitsWcs& wcs, const Corner& corner) {
  ModelPlane plane;
  for (int axis = 0; axis < wcs.axis_count(); ++axis) {
    if (axis == wcs.longitude_axis() || axis == wcs.latitude_axis()) continue;
    const double pixel = axis < std::ssize(corner) ? static_cast<double>(corner[axis]) : 0;
    if (wcs.type(axis) == "STOKES") {
      plane.stokes = stokes_of(fits, wcs.coordinate(axis, pixel));
    } else if (axis == wcs.spectral_axis()) {
      const double hz = wcs.coordinate(axis, pixel);
      if (std::isnan(hz)) continue;
      if (!std::isfinite(hz) || hz < 0) fits.refuse(fmt::format("has a plane at {} Hz; expected a frequency", hz));
      plane.frequency_hz = hz;
      plane.bandwidth_hz = std::abs(wcs.coordinate(axis, pixel + 0.5) - wcs.coordinate(axis, pixel - 0.5));
    } else if (wcs.size(axis) > 1) {
      fits.refuse(
          fmt::format("CTYPE{} is {}; expected a spectral axis or STOKES", axis + 1, detail::excerpt(wcs.type(axis))));
    }
  }
  return plane;
}

void add_planes(const FitsArray& fits, const FitsWcs& wcs, const fs::path& path, std::vector<ModelPlane>& planes) {
  const Corner shape = fits.shape();
  Corner size(shape.size(), 1);
  std::int64_t count = 1;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const bool on_sky = axis == wcs.longitude_axis() || axis == wcs.latitude_axis();
    (on_sky ? size[axis] : count) *= shape[axis];
  }
  if (std::ssize(planes) + count > most_planes) fits.refuse(fmt::format("is past the limit of {} planes", most_planes));
  for (std::int64_t k = 0; k < count; ++k) {
    Corner corner;
    for (std::int64_t axis = 0, rest = k; axis < std::ssize(shape); ++axis) {
      corner.push_back(rest % (shape[axis] / size[axis]));
      rest /= shape[axis] / size[axis];
    }
    ModelPlane& plane = planes.emplace_back(plane_at(fits, wcs, corner));
    plane.name = path.string();
    plane.read = [path, corner, size] { return FitsArray(path).values(corner, size); };
  }
}

/// Each frequency of a Stokes parameter must belong to one plane.
void refuse_overlaps(const std::vector<ModelPlane>& planes) {
  std::vector<const ModelPlane*> sorted(planes.size());
  std::ranges::transform(planes, sorted.begin(), [](const ModelPlane& plane) { return &plane; });
  std::ranges::stable_sort(sorted, {},
                           [](const ModelPlane* plane) { return std::pair(plane->stokes, plane->frequency_hz); });
  for (std::size_t k = 1; k < sorted.size(); ++k) {
    const ModelPlane &low = *sorted[k - 1], &high = *sorted[k];
    if (low.stokes != high.stokes) continue;
    const double apart_hz = high.frequency_hz - low.frequency_hz;
    const auto [narrow, wide] = std::ranges::minmax(low, high, {}, &ModelPlane::bandwidth_hz);
    if (wide.bandwidth_hz > 1.25 * narrow.bandwidth_hz && 2 * apart_hz < wide.bandwidth_hz) {
      throw InputError(fmt::format(
          "{}: its band of {} MHz holds that of {}, as WSClean's MFS image holds those of its channels; give only the "
          "channels' models, as in NAME-0*-model.fits",
          wide.name, wide.bandwidth_hz / 1e6, narrow.name));
    }
    if (apart_hz <= 1e-12 * high.frequency_hz) {
      throw InputError(
          fmt::format("{}: has Stokes {} at {} Hz, as {} has; give one of them, or add it in a run of its own",
                      high.name, "IQUV"[high.stokes], high.frequency_hz, low.name));
    }
    if (low.frequency_hz == 0) {
      throw InputError(
          fmt::format("{}: has no frequency, so it cannot be one of several planes beside {}", low.name, high.name));
    }
  }
}

ImageModel open_planes(const std::vector<fs::path>& paths, bool are_fluxes) {
  ImageModel model;
  for (const fs::path& path : paths) {
    const FitsArray fits(path);
    if (are_fluxes) refuse_taylor_term(fits, path);
    FitsWcs wcs(fits);
    wcs.interpret();
    const PixelGrid grid = detail::fit_pixel_grid(fits, wcs);
    if (model.planes.empty()) model.grid = grid;
    if (!same_grid(grid, model.grid)) {
      fits.refuse(fmt::format("has other pixels than {}; add it in a run of its own", paths.front().string()));
    }
    if (model.spectral_frame.empty()) model.spectral_frame = wcs.spectral_frame();
    const std::size_t before = model.planes.size();
    add_planes(fits, wcs, path, model.planes);
    if (are_fluxes) check_unit(fits, path, std::span(model.planes).subspan(before));
  }
  refuse_overlaps(model.planes);
  return model;
}

}  // namespace

ImageModel open_image_model(const std::vector<fs::path>& paths) { return open_planes(paths, true); }

ImageModel open_image_mask(const fs::path& path) { return open_planes({path}, false); }

}  // namespace fringekit
