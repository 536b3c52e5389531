#include "pipeline/predict/image_points.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/message.hpp"
#include "fringekit/astro/axes.hpp"
#include "fringekit/astro/projection.hpp"

namespace fringekit::detail {
namespace {

using Planes = std::vector<const ModelPlane*>;

Direction direction_of(const PixelGrid& grid, std::int64_t pixel) {
  const std::int64_t column = pixel % grid.width, row = pixel / grid.width;
  const double x = grid.first_l + static_cast<double>(column) * grid.step_l;
  const double y = grid.first_m + static_cast<double>(row) * grid.step_m;
  const double l = x * std::cos(grid.turn_rad) + y * std::sin(grid.turn_rad);
  const double m = y * std::cos(grid.turn_rad) - x * std::sin(grid.turn_rad);
  require(l * l + m * m < 1, "the image reaches past the horizon; expected l^2 + m^2 < 1 at every pixel");
  const Axes axes = tangent_axes(grid.centre.ra_rad, grid.centre.dec_rad);
  return direction_along(project(transposed(axes), {l, m, std::sqrt(1 - (l * l + m * m))}));
}

std::vector<double> pixels_of(const ModelPlane& plane, const PixelGrid& grid) {
  std::vector<double> pixels = plane.read();
  require(std::ssize(pixels) == grid.width * grid.height, plane.name, ": does not have the grid's size");
  return pixels;
}

/// The planes of the Stokes parameters that have the same frequencies, and so can share their sources.
std::map<std::vector<double>, Planes> planes_by_frequencies(const ImageModel& model) {
  std::map<int, Planes> by_stokes;
  for (const ModelPlane& plane : model.planes) {
    require(plane.stokes >= 0 && plane.stokes < 4, plane.name, ": is not of Stokes I, Q, U or V");
    by_stokes[plane.stokes].push_back(&plane);
  }
  std::map<std::vector<double>, Planes> groups;
  for (const auto& [stokes, planes] : by_stokes) {
    std::vector<double> frequency_hz(planes.size());
    std::ranges::transform(planes, frequency_hz.begin(), &ModelPlane::frequency_hz);
    std::ranges::sort(frequency_hz);
    Planes& group = groups[frequency_hz];
    group.insert(group.end(), planes.begin(), planes.end());
  }
  return groups;
}

/// Reads each plane twice, so that only the pixels that are not 0 are ever held for all of them.
void add_points(const PixelGrid& grid, const std::vector<double>& frequency_hz, const Planes& planes, Sky& sky) {
  std::vector<bool> shines(grid.width * grid.height);
  for (const ModelPlane* plane : planes) {
    const std::vector<double> pixels = pixels_of(*plane, grid);
    for (std::size_t k = 0; k < pixels.size(); ++k) shines[k] = shines[k] || pixels[k] != 0;
  }
  std::vector<std::vector<double>> kept_jy;
  std::vector<std::ptrdiff_t> sample_of_plane;
  for (const ModelPlane* plane : planes) {
    const std::vector<double> pixels = pixels_of(*plane, grid);
    std::vector<double>& kept = kept_jy.emplace_back();
    for (std::size_t k = 0; k < pixels.size(); ++k) {
      if (shines[k]) kept.push_back(pixels[k]);
    }
    sample_of_plane.push_back(std::ranges::lower_bound(frequency_hz, plane->frequency_hz) - frequency_hz.begin());
  }

  Source source;
  std::vector<FluxSample> samples;
  samples.reserve(frequency_hz.size());
  for (const double hz : frequency_hz) samples.push_back({hz});
  for (std::int64_t pixel = 0, point = 0; pixel < std::ssize(shines); ++pixel) {
    if (!shines[pixel]) continue;
    for (std::size_t k = 0; k < planes.size(); ++k) {
      samples[sample_of_plane[k]].stokes_jy[planes[k]->stokes] = kept_jy[k][point];
    }
    ++point;
    source.direction = direction_of(grid, pixel);
    source.stokes_jy = samples[samples.size() / 2].stokes_jy;
    if (samples.size() > 1) {
      source.reference_frequency_hz = samples[samples.size() / 2].frequency_hz;
      source.spectrum = SpectrumKind::nearest;
      source.samples = samples;
    }
    sky.arrays.push_back(source);
  }
}

}  // namespace

Sky points_of(const ImageModel& model) {
  require(model.grid.width > 0 && model.grid.height > 0, "the model has no pixels");
  Sky sky;
  for (const auto& [frequency_hz, planes] : planes_by_frequencies(model)) {
    add_points(model.grid, frequency_hz, planes, sky);
  }
  sky.arrays.number_unnamed();
  return sky;
}

}  // namespace fringekit::detail
