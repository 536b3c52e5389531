#include "operators/predictors/model_layout.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fringekit/astro/axes.hpp"
#include "fringekit/astro/projection.hpp"

namespace fringekit::detail {

std::vector<PlaneRun> plane_runs(const ImageModel& model, std::span<const double> frequency_hz) {
  std::vector<PlaneRun> runs;
  for (int stokes = 0; stokes < 4; ++stokes) {
    for (std::int64_t channel = 0; channel < std::ssize(frequency_hz); ++channel) {
      const auto distance = [&](const ModelPlane& plane) {
        return std::pair(std::abs(plane.frequency_hz - frequency_hz[channel]), plane.frequency_hz);
      };
      const ModelPlane* nearest = nullptr;
      for (const ModelPlane& plane : model.planes) {
        if (plane.stokes == stokes && (nearest == nullptr || distance(plane) < distance(*nearest))) nearest = &plane;
      }
      if (nearest == nullptr) continue;
      if (runs.empty() || runs.back().plane != nearest) runs.push_back({nearest, channel, 0});
      ++runs.back().channels;
    }
  }
  return runs;
}

Vector3 middle_of(const PixelGrid& grid) {
  const double l = grid.first_l + 0.5 * static_cast<double>(grid.width) * grid.step_l;
  const double m = grid.first_m + 0.5 * static_cast<double>(grid.height) * grid.step_m;
  return {l, m, std::sqrt(std::max(1 - l * l - m * m, 1e-16))};
}

ModelFrame::ModelFrame(const PixelGrid& grid, const VisibilityHeader& header) : header_(header) {
  const double sine = std::sin(grid.turn_rad), cosine = std::cos(grid.turn_rad);
  model_ = project_each(transposed(tangent_axes(grid.centre.ra_rad, grid.centre.dec_rad)),
                        Axes{{cosine, -sine, 0}, {sine, cosine, 0}, {0, 0, 1}});
  const std::optional<Direction>& centre = header.phase_centre;
  if (centre) tracked_ = project_each(tangent_axes(centre->ra_rad, centre->dec_rad), model_);
}

/// How the apparent direction, along east, north and up, changes with the model's l, m and n. Aberration stretches
/// the image as well as moving it, and these hold that to first order in l and m.
Axes ModelFrame::drifting_axes(const JulianDate& time) const {
  const ObserverFrame frame(time, header_.earth, header_.telescope.centre_itrf_m);
  const Axes to_icrs = transposed(model_);
  const auto slope = [&](double l, double m) {
    constexpr double step = 1e-3;
    const double n = std::sqrt(1 - step * step);
    Vector3 change = frame.apparent_enu(project(to_icrs, {step * l, step * m, n}));
    const Vector3 behind = frame.apparent_enu(project(to_icrs, {-step * l, -step * m, n}));
    for (int k = 0; k < 3; ++k) change[k] = (change[k] - behind[k]) / (2 * step);
    return change;
  };
  return {slope(1, 0), slope(0, 1), frame.apparent_enu(model_.z)};
}

double largest_model_w_m(const PixelGrid& grid, const RowSummary& window) {
  const std::optional<Direction>& centre = window.header->phase_centre;
  const Vector3 lmn = centre ? direction_cosines(grid.centre, *centre) : Vector3{1, 0, 0};
  constexpr double rounding = 1e-9;
  return (std::hypot(lmn[0], lmn[1]) + rounding) * window.longest_baseline_m + std::abs(lmn[2]) * window.largest_w_m;
}

}  // namespace fringekit::detail
