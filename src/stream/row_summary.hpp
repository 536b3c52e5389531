#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "fringekit/astro/frame.hpp"
#include "fringekit/model/image_model.hpp"
#include "fringekit/model/prediction.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// The Earth at one time.
struct EarthAxes {
  Axes uvw;        ///< A part's u, v and w, in ITRF.
  Vector3 zenith;  ///< Along them, as is the next.
  Vector3 pole;
};

/// Remembers every time, since a frame takes longer to make than a row to predict, and rows come in any order.
class EarthTracker {
 public:
  explicit EarthTracker(const VisibilityHeader& header);

  /// With the axes of `centre` in place of the phase centre's.
  EarthTracker(const VisibilityHeader& header, const std::optional<Direction>& centre);

  const EarthAxes& at(const JulianDate& time);

  /// Those that were asked for, in order.
  std::vector<JulianDate> times() const;

 private:
  const VisibilityHeader& header_;
  std::optional<Direction> centre_;
  Axes site_;
  std::map<std::pair<double, double>, EarthAxes> known_;
};

/// Where the antennas pointed; empty in a drift scan.
inline std::optional<Direction> pointing_of(const VisibilityHeader& header) {
  return header.phase_centre && header.pointing ? header.pointing : header.phase_centre;
}

/// What one pass over a part's rows finds.
struct RowSummary {
  const VisibilityHeader* header = nullptr;
  std::int64_t unplaced_rows = 0;  ///< Whose uvw is not finite.
  double longest_baseline_m = 0;
  double shortest_integration_s = std::numeric_limits<double>::infinity();
  double longest_integration_s = 0;
  std::vector<JulianDate> times;       ///< Each once, in order.
  bool in_time_order = true;           ///< Whether the rows of each time are together, more or less.
  std::vector<std::uint8_t> has_rows;  ///< (antenna).

  // The horizon is that of the array's centre or, where the array spans continents, of a row's two antennas.
  double lowest_altitude_rad = 0;  ///< Of the phase centre.
  bool pointing_rises = false;
  bool pointing_sets = false;
  bool has_horizon = false;  ///< Whether sources below it are left out, which `settle_horizon` decides.
};

/// Reads every row, and so throws whatever reading them later would. `header` stands for the source's own.
RowSummary summarise_rows(VisibilitySource& source, const VisibilityHeader& header);

/// Gives a horizon to each part whose times and positions can be trusted. They cannot if the antennas point below the
/// horizon, as in many files that were made up, unless fringekit simulated the file or its times are those of
/// `simulated`, which may be null.
void settle_horizon(std::vector<RowSummary>& parts, const Observation* simulated);

/// The part's times, thinned to one in ten minutes.
std::vector<JulianDate> sampled_times(const RowSummary& part);

}  // namespace fringekit::detail
