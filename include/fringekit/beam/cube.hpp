#pragma once

#include <vector>

#include "fringekit/core/error.hpp"
#include "fringekit/core/views.hpp"

namespace fringekit {

/// Where a cube's samples lie. The extents are those of the first and last samples, and may descend.
struct BeamCubeAxes {
  Index l_samples = 0;
  Index m_samples = 0;
  Index correlations = 0;
  double l_first = 0;
  double l_last = 0;
  double m_first = 0;
  double m_last = 0;
  std::vector<double> frequency_hz;  ///< Of the planes, strictly increasing.
};

/// How the antennas hold the beam, and at which frequencies.
template <class Exec = Kokkos::DefaultExecutionSpace>
struct BeamPointing {
  Frequencies<Exec> frequency_hz;                     ///< (channel), in any order.
  Array<const double**, Exec> parallactic_angle_rad;  ///< (time, antenna).
  Array<const double****, Exec> pointing_error;       ///< (time, antenna, channel, 2), added to (l, m); may be empty.
  Array<const double***, Exec> antenna_scaling;       ///< (antenna, channel, 2); may be empty.
};

/// (source, time, antenna, channel, correlation).
template <class Real, class Exec = Kokkos::DefaultExecutionSpace>
using BeamSamples = Array<detail::ComplexElement<Real>*****, Exec>;

namespace detail {

/// A channel's place among the planes.
struct PlaneBracket {
  Index lower;
  double lower_weight;
  double coordinate_scale;  ///< 1 within the planes; beyond them it makes the beam's width go as 1 / frequency.
};

KOKKOS_INLINE_FUNCTION PlaneBracket bracket_frequency(const double* plane_hz, Index planes, double frequency_hz) {
  if (frequency_hz < plane_hz[0]) return {0, 1, frequency_hz / plane_hz[0]};
  if (frequency_hz >= plane_hz[planes - 1]) return {planes - 2, 0, frequency_hz / plane_hz[planes - 1]};
  Index lower = 0;
  for (Index upper = planes - 1; upper - lower > 1;) {
    const Index middle = (lower + upper) / 2;
    (plane_hz[middle] <= frequency_hz ? lower : upper) = middle;
  }
  return {lower, (plane_hz[lower + 1] - frequency_hz) / (plane_hz[lower + 1] - plane_hz[lower]), 1};
}

}  // namespace detail

/// Samples a voltage beam in l, m and frequency, interpolating its modulus and its phase apart.
/// It owns a rearranged copy of the cube, so calls queue work on its instance and neither allocate nor wait.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class BeamInterpolator {
 public:
  /// Throws InputError unless each axis has two samples or more, distinct ends, and increasing frequencies.
  BeamInterpolator(const Exec& exec, BeamCubeAxes axes);

  /// The memory that such a plan holds. Needs no running Kokkos.
  static Index scratch_bytes(const BeamCubeAxes& axes);

  /// Takes in the values; `cube` is not needed once the queued work is done.
  void set_cube(const BeamCube<const Real, Exec>& cube);

  /// `source_lm` is (source, 2), or (source, 3) with n unread. A source beyond the extents gets the edge's value.
  void sample(const Array<const double**, Exec>& source_lm, const BeamPointing<Exec>& pointing,
              const BeamSamples<Real, Exec>& samples) const;

  const BeamCubeAxes& axes() const { return axes_; }

 private:
  Exec exec_;
  BeamCubeAxes axes_;
  Array<double*, Exec> plane_hz_;
  Array<Real*, Exec> cells_;
  bool has_cube_ = false;
};

}  // namespace fringekit
