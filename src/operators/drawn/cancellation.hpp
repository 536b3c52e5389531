#pragma once

// Rounding and drawing leave errors that go with the root of the sum of the squares of the sources' terms. The largest
// visibility of a sky of scattered sources is greater than that root, but that of a smooth sky can be far smaller.

#include <optional>
#include <vector>

#include "fringekit/model/simulation.hpp"
#include "fringekit/stream/run_options.hpp"

namespace fringekit::detail {

/// Errors in single precision reach 3e-6 of the root of the sum of the squares, so a less coherent sky needs more.
inline constexpr double least_coherence = 0.5;

/// What is needed of a whole observation, or of a whole window, to estimate how far its fringes cancel.
struct Outlook {
  std::vector<Antenna> antennas;  ///< Those that have rows.
  const Beam* beam = nullptr;     ///< Of the first of them, or null if there is none.
  Vector3 centre_itrf_m{};
  std::optional<Direction> pointing;  ///< Empty for the zenith.
  bool has_horizon = false;
  bool has_autocorrelations = false;
  std::vector<JulianDate> times;  ///< Some, in order.
  std::vector<double> frequency_hz;
  double shortest_m = 0;  ///< Pairs of antennas that are closer than this have no rows.
  BaselineFilter filter{};
};

Outlook outlook_of(const Simulation& simulation);

/// Estimates the largest visibility over the root of the sum of the squares of the terms, from a few baselines. The
/// result does not depend on the threads. It is infinite if no flux is seen.
double coherence_of(const Sky& sky, const Outlook& outlook);

/// Rounds a tolerance down, since the run reports it.
double to_one_digit(double tolerance);

/// The options that keep the tolerance of `options`, as a part of the largest visibility, for a sky of that coherence.
/// Empty if they need no change. Throws if they insist on drawing a sky that no drawing is fine enough for.
std::optional<RunOptions> refined_for(double coherence, RunOptions options);

}  // namespace fringekit::detail
