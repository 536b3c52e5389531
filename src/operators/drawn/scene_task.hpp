#pragma once

#include "operators/drawn/drawn_sum.hpp"

namespace fringekit::detail {

/// Gathers the drawing task of a scene. The caller gives it each time, and then the bounds of the baselines.
class SceneTask {
 public:
  /// Whether the antennas have few enough beams among them, each of which looks the same to all that have it.
  static bool can_draw(const Simulation& simulation);

  /// `scene` can be drawn, and may have an empty sky. `kinds` says how a direct sum would find its rows.
  SceneTask(const Scene& scene, Index rows, Index times, FloatWidth precision, const RowGeometryKinds& kinds = {});

  void add(const Moment& moment);

  /// Each bound is without the errors of the antennas' positions.
  DrawingTask finish(double longest_m, double largest_w_m, double largest_height_m);

 private:
  const Scene& scene_;
  DrawingTask task_;
};

/// The task of a whole simulation; empty if its sky cannot be drawn, or is too small to be worth it.
std::optional<DrawingTask> drawing_task_of(const Simulation& simulation, const RunOptions& options);

SkyView view_of(const Scene& scene, const Moment& moment);

}  // namespace fringekit::detail
