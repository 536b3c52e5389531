#pragma once

#include "operators/scene/screen.hpp"

namespace fringekit::detail {

/// How many moments had rays off a flat screen, were outside its times, and were at a tie between two planes.
using ScreenFaults = std::array<std::int64_t, 3>;

/// Finds what a cube does not cover. For a shell that is an error. A flat screen gives OSKAR's result, with warnings.
class ScreenCoverage {
 public:
  /// `scene` has an ionosphere, and outlives this.
  explicit ScreenCoverage(const Scene& scene);

  /// Throws InputError if a shell is too small or too short for the moment, or if a plane that it needs is faulty.
  void add(const Moment& moment, ScreenFaults& faults);

  void give_warnings(const ScreenFaults& faults) const;

 private:
  const TecCube& cube() const { return std::get<TecCube>(ionosphere_.screen); }
  bool is_on_screen(const Crossing& crossing, double margin_m) const;
  const Source* first_source_off_screen(const Moment& moment) const;

  const Scene& scene_;
  Ionosphere ionosphere_;
  std::vector<Triple> origins_m_;
  bool flat_;
  Index planes_read_ = 0;
};

}  // namespace fringekit::detail
