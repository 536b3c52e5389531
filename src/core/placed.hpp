#pragma once

// Sources and antennas at one time. Vectors are along the u, v and w axes; those for phases are in the `PolarFrame`.

#include <cstdint>

#include "fringekit/core/matrix.hpp"

namespace fringekit::detail {

KOKKOS_FORCEINLINE_FUNCTION double inner(const Triple& a, const Triple& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

KOKKOS_FORCEINLINE_FUNCTION Triple cross_product(const Triple& a, const Triple& b) {
  return {{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}};
}

/// Three orthogonal unit vectors.
struct Triad {
  Triple x;
  Triple y;
  Triple z;

  /// The components of `vector` along them.
  KOKKOS_FORCEINLINE_FUNCTION Triple operator()(const Triple& vector) const {
    return {{inner(x, vector), inner(y, vector), inner(z, vector)}};
  }

  /// Those of the w axis.
  KOKKOS_FORCEINLINE_FUNCTION Triple centre() const { return {{x[2], y[2], z[2]}}; }
};

struct alignas(16) PlacedSource {
  Triple offset;  ///< From the direction whose phase is 0.
  Triple lmn;     ///< As a dish sees it.
  Triple seen;    ///< The apparent direction, for beams on the ground.
  Triple north;   ///< At right angles to `seen`.
};

struct PlacedAntenna {
  Triad horizon;                    ///< East, north and up.
  Triad dish;                       ///< The l and m of its beam, and its axis.
  math::SinCos<double> feed_angle;  ///< Of the x feed, from the v axis towards the u axis.
  std::int32_t beam;
  std::int32_t nth_of_beam;  ///< Its place among the antennas that have this beam.
  std::int32_t station;      ///< Its place among the stations' shapes.
  bool blind;                ///< It sees nothing, as its target has set.
};

/// A row of visibilities. It is summed with its lower antenna first, whichever comes first in the row.
struct Baseline {
  Triple uvw_m;       ///< The lower antenna less the higher, in the polar frame.
  double turn_rad;    ///< Of the Earth while the row is averaged.
  double plane_m[2];  ///< Its u and v about the row's own phase centre.
  std::int32_t lower;
  std::int32_t higher;
  std::int32_t place;  ///< Among the rows of its block.
  bool higher_first;
};

}  // namespace fringekit::detail
