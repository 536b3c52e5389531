#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "astro/time_cache.hpp"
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

/// Gives the Earth's axes at the times of a window's rows.
class EarthTracker {
 public:
  explicit EarthTracker(const VisibilityHeader& header);

  /// With the axes of `centre` in place of the phase centre's.
  EarthTracker(const VisibilityHeader& header, const std::optional<Direction>& centre);

  const EarthAxes& at(const JulianDate& time);

 private:
  const VisibilityHeader& header_;
  std::optional<Direction> centre_;
  Axes site_;
  TimeCache<EarthAxes> known_;
};

/// Where the antennas pointed; empty in a drift scan.
inline std::optional<Direction> pointing_of(const VisibilityHeader& header) {
  return header.phase_centre && header.pointing ? header.pointing : header.phase_centre;
}

/// Whether the row's uvw is finite.
inline bool is_placed(const VisibilityRow& row) { return std::isfinite(row.uvw_m[0] + row.uvw_m[1] + row.uvw_m[2]); }

/// Zeros stand in for a uvw that is not finite, so that a kernel can take the row with the others.
inline Vector3 usable_uvw_m(const VisibilityRow& row) { return is_placed(row) ? row.uvw_m : Vector3{}; }

/// Calls `visit(row)` for `count` of the source's rows, from `first` on.
template <class Visit>
void for_each_row(VisibilitySource& source, std::int64_t first, std::int64_t count, const Visit& visit) {
  constexpr std::int64_t rows_at_once = 1 << 13;
  std::vector<VisibilityRow> rows;
  for (std::int64_t done = 0; done < count; done += rows_at_once) {
    source.read_rows(first + done, std::min(rows_at_once, count - done), rows);
    for (const VisibilityRow& row : rows) visit(row);
  }
}

/// What one pass over the rows of one field and spectral window finds.
struct RowSummary {
  const VisibilityHeader* header = nullptr;
  std::int64_t unplaced_rows = 0;  ///< Whose uvw is not finite.
  double shortest_baseline_m = 0;  ///< Of those that have a length; 0 if none has.
  double longest_baseline_m = 0;
  double largest_w_m = 0;
  double largest_height_m = 0;  ///< Of a baseline, along the zenith of the array's centre.
  double shortest_integration_s = std::numeric_limits<double>::infinity();
  double longest_integration_s = 0;
  std::vector<JulianDate> times;       ///< Each once, in order.
  bool in_time_order = true;           ///< Whether the rows of each time are together, more or less.
  std::vector<std::uint8_t> has_rows;  ///< (antenna).
  bool has_autocorrelations = false;
  std::int64_t rows_per_time = 0;  ///< The most that follow one another.

  /// The times whose rows are the differences of their antennas' uvw, in the order of `key_of_time`, and those uvw as
  /// (time, antenna). Blocks and ranks may cut a time anywhere, so this is settled here, where all its rows are seen.
  std::vector<JulianDate> regular_times;
  std::vector<Vector3> antenna_uvw_m;

  /// Empty unless the time is regular.
  std::span<const Vector3> antenna_uvw_at(const JulianDate& time) const;

  // The horizon is that of the array's centre or, where the array spans continents, of a row's two antennas.
  double lowest_altitude_rad = 0;  ///< Of the phase centre.
  bool pointing_rises = false;
  bool pointing_sets = false;
  bool has_horizon = false;  ///< Whether sources below it are left out, which `settle_horizon` decides.
};

/// Reads every row, and so throws whatever reading them later would. `header` stands for the source's own.
/// Only with `solves_antennas` does it look for regular times.
RowSummary summarise_rows(VisibilitySource& source, const VisibilityHeader& header, bool solves_antennas);

/// Gives a horizon to each part whose times and positions can be trusted. They cannot if the antennas point below the
/// horizon, as in many files that were made up, unless fringekit simulated the file or its times are those of
/// `simulated`, which may be null.
void settle_horizon(std::vector<RowSummary>& parts, const Observation* simulated);

/// The part's times, thinned to one in ten minutes.
std::vector<JulianDate> sampled_times(const RowSummary& part);

}  // namespace fringekit::detail
