#pragma once

#include <span>
#include <vector>

#include "stream/row_summary.hpp"

// How a window's channels and rows meet a model of images.

namespace fringekit::detail {

/// Neighbouring channels that take the same plane.
struct PlaneRun {
  const ModelPlane* plane;
  std::int64_t first_channel;
  std::int64_t channels;
};

/// Gives each channel the nearest plane of each Stokes parameter that has any.
std::vector<PlaneRun> plane_runs(const ImageModel& model, std::span<const double> frequency_hz);

/// The l, m and n of the image's middle. n stays above 0 even for a grid that the gridder will refuse.
Vector3 middle_of(const PixelGrid& grid);

/// Turns a window's rows to the l, m and n axes of a model.
class ModelFrame {
 public:
  /// `header` outlives it.
  ModelFrame(const PixelGrid& grid, const VisibilityHeader& header);

  /// Zeros if the row's own are not finite.
  Vector3 uvw_m(const VisibilityRow& row) {
    const auto at_this_time = [&] { return drifting_axes(row.time); };
    return project(header_.phase_centre ? tracked_ : drifting_.at(row.time, at_this_time), usable_uvw_m(row));
  }

 private:
  Axes drifting_axes(const JulianDate& time) const;

  const VisibilityHeader& header_;
  Axes model_;  // In ICRS.
  Axes tracked_{};
  TimeCache<Axes> drifting_;
};

/// No row of the window has a larger |w| in the model's frame.
double largest_model_w_m(const PixelGrid& grid, const RowSummary& window);

}  // namespace fringekit::detail
