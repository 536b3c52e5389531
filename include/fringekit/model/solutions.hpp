#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Calibration solutions, as an H5parm holds them. They are the gains that corrupt: V_pq = G_p M_pq G_q^H.

namespace fringekit {

enum class SolutionKind {
  amplitude,
  phase,            ///< In radians.
  tec,              ///< In TEC units. The phase is -8.44797245e9 TEC / frequency.
  clock,            ///< In seconds. The phase is 2 pi frequency delay.
  rotation,         ///< In radians. The gain is (cos, -sin; sin, cos).
  rotation_measure  ///< In rad/m^2. The rotation is that times the square of the wavelength.
};

/// A baseline's gain, which is the square of this, still leaves room in single precision for any real flux.
inline constexpr double largest_amplitude = 1e15;

/// One factor of the gains. An axis that is empty has one entry, which serves all.
struct SolutionTable {
  std::string name;
  SolutionKind kind = SolutionKind::amplitude;

  /// Each lists its patches, as "[A,B]" or "A". A table with one direction serves every source, whatever its name.
  std::vector<std::string> directions{};
  std::vector<double> time_mjd_s{};    ///< UTC, as a Measurement Set counts it. They rise, and a row takes the nearest.
  std::vector<double> frequency_hz{};  ///< Likewise.
  std::vector<std::string> antennas{};  ///< By name.

  /// 1 for both feeds, 2 for each, or 4 for XX, XY, YX and YY. A table of 4 amplitudes is followed by one of 4 phases,
  /// and the two make one matrix.
  int polarisations = 1;
  bool circular = false;  ///< Whether they are labelled R and L. Others serve either kind of feed.

  /// (direction, time, frequency, antenna, polarisation). A solution that is not finite is flagged.
  std::vector<double> values{};

  bool operator==(const SolutionTable&) const = default;
};

/// What a direction's model becomes where either antenna's solution is flagged. `simulate` flags those samples too.
enum class FlaggedGains {
  refuse,  ///< As `unit`, but `predict` refuses unless the file has flagged all those samples.
  unit,    ///< The model without gains, as in DP3.
  zero,
  nan
};

struct Solutions {
  std::vector<SolutionTable> tables;            ///< In the order in which they act, so the first is nearest the sky.
  FlaggedGains flagged = FlaggedGains::refuse;  ///< With any other choice, an antenna that a table lacks is flagged.
  bool any_distance = false;  ///< Accepts times and frequencies that are more than a step beyond a table's ends.
  std::string name = "the solutions";  ///< For messages.
};

/// The number of entries along an axis of a table.
template <class Entry>
std::int64_t axis_size(const std::vector<Entry>& axis) {
  return axis.empty() ? 1 : std::ssize(axis);
}

/// Throws InputError, naming the table, unless the tables are as their comments say.
void check_solutions(const Solutions& solutions);

}  // namespace fringekit
