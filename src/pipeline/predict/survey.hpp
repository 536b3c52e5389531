#pragma once

#include <map>
#include <utility>
#include <vector>

#include "fringekit/astro/frame.hpp"
#include "fringekit/pipeline/predict.hpp"

namespace fringekit::detail {

/// The Earth at one time, along a part's u, v and w axes.
struct EarthAxes {
  Vector3 zenith;
  Vector3 pole;
};

/// Remembers recent times, since a frame takes longer to make than a row to predict.
class EarthTracker {
 public:
  explicit EarthTracker(const VisibilityHeader& header);
  EarthAxes at(const JulianDate& time);

 private:
  const VisibilityHeader& header_;
  Axes site_;
  std::map<std::pair<double, double>, EarthAxes> known_;
};

/// What one pass over a part's rows finds.
struct PartSurvey {
  const VisibilityHeader* header = nullptr;
  std::int64_t unplaced_rows = 0;  ///< Whose uvw is not finite.
  JulianDate first_time;

  /// Whether the array has one horizon, and the phase centre is always above it. If not, the file's times or positions
  /// are likely made up, or the array spans continents.
  bool has_horizon = false;
  double lowest_altitude_rad = 0;   ///< Of the phase centre.
  std::vector<JulianDate> moments;  ///< The rows' times, thinned to one in ten minutes.
};

/// Reads every row, and so throws whatever reading them later would.
PartSurvey survey_part(VisibilitySource& source);

/// Throws InputError, naming the source, unless each has a place, a shape and a flux that `largest_jy` bounds in every
/// window. Warns of a sky that is empty, that the horizon hides, or that a beam cube does not cover.
void check_predicted_sky(const Sky& sky, const std::vector<PartSurvey>& parts, const SkyPredictionSettings& settings,
                         double largest_jy);

}  // namespace fringekit::detail
