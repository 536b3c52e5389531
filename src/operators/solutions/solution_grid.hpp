#pragma once

#include <span>

#include "fringekit/model/telescope.hpp"
#include "operators/solutions/directions.hpp"

namespace fringekit::detail {

/// The time as a Measurement Set and an H5parm give it.
double mjd_seconds(const JulianDate& time);

/// How many of a table's values belong to one direction.
inline std::int64_t values_in_direction(const SolutionTable& table) {
  return std::ssize(table.values) / axis_size(table.directions);
}

bool has_flagged_values(const Solutions& solutions);

/// What a run asks of its solutions in one field and window.
struct SolutionNeeds {
  std::vector<std::string> antennas;  ///< Those that have rows.
  std::vector<JulianDate> times;      ///< In order.
  std::vector<double> frequency_hz;
  bool circular = false;
};

/// Throws InputError unless every table has what is needed. The solutions have passed `check_solutions`.
void require_solutions_for(const Solutions& solutions, const SolutionNeeds& needs);

/// Finds the solutions that a window's samples take. Within a direction of a table, a sample's first value is at the
/// sum of three offsets: those of its time, its channel and its antenna.
class SolutionGrid {
 public:
  /// The offset of an antenna that the table lacks.
  static constexpr std::int64_t missing = -1;

  /// `solutions` outlives the grid.
  SolutionGrid(const Solutions& solutions, const std::vector<Antenna>& antennas,
               const std::vector<double>& frequency_hz);

  /// (table).
  std::vector<std::int64_t> time_offsets(const JulianDate& time) const;
  /// (channel, table).
  const std::vector<std::int64_t>& channel_offsets() const { return channel_offsets_; }
  /// (table).
  std::span<const std::int64_t> antenna_offsets(std::int64_t antenna) const {
    return std::span(antenna_offsets_).subspan(antenna * tables(), tables());
  }

  /// (antenna, channel of the run): whether the solution of any of the directions is flagged at that time.
  std::vector<std::uint8_t> flagged(const std::vector<DirectionEntries>& directions,
                                    const std::vector<std::int64_t>& time_offsets, std::int64_t first_channel,
                                    std::int64_t channels) const;

 private:
  std::int64_t tables() const { return std::ssize(solutions_.tables); }

  const Solutions& solutions_;
  std::vector<std::int64_t> channel_offsets_;
  std::vector<std::int64_t> antenna_offsets_;
};

}  // namespace fringekit::detail
