#pragma once

// The choices behind the kernels that fringekit makes: their taper, planes and supports.

#include "fringekit/core/math.hpp"
#include "fringekit/imaging/w_kernels.hpp"

namespace fringekit::detail {

/// What gridding multiplies the image by along one axis, at `x` from 0 at the centre to 1 at the padded grid's edge.
/// Its transform dies out within 8 / pi cells.
KOKKOS_INLINE_FUNCTION double w_taper(double x) { return Kokkos::exp(8 * (math::sqrt(1 - x * x) - 1)); }

struct WDesign {
  WDesign(const SquareField& field, double max_w, const WKernelOptions& options);

  /// Never falls as `plane` rises.
  Index support(Index plane) const;

  /// n - 1 at l^2 + m^2 = `r2`. Past the image's corners it goes on along its tangent, so that the padding may
  /// cross the horizon and does not widen the kernels.
  KOKKOS_INLINE_FUNCTION double n_minus_one(double r2) const {
    const double inside = math::min(r2, corner_r2);
    const double n = math::sqrt(1 - inside);
    return -inside / (1 + n) - (r2 - inside) / (2 * n);
  }

  int oversample;
  double edge_l;  ///< At the edge of the padded grid.
  double corner_r2;
  Index planes;
  double w_scale;
};

void require_oversample(int oversample);

}  // namespace fringekit::detail
