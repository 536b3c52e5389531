#pragma once

#include <cstdint>
#include <vector>

#include "core/backends.hpp"
#include "fringekit/imaging/w_kernels.hpp"

namespace fringekit::detail {

/// Lets a sorted visibility name its kernel in 32 bits, and its width in 15.
inline constexpr Index max_w_table_values = (Index{1} << 32) - 1;

struct alignas(8) WPlane {
  std::uint32_t first_value;
  int support;
};

/// Kernels laid out for gridding. A plane of support s has one block for each offset (ov, ou) from 0 to oversample / 2,
/// which holds kernel[|ov + j oversample|][|ou + k oversample|] for j and k from -s to s. So one visibility reads one
/// dense block, backwards along an axis whose offset is negative.
template <class Real, class Exec>
struct WTable {
  std::vector<int> support;
  int oversample = 0;
  double w_scale = 0;
  SquareField field;  ///< What it was made for; empty for a caller's kernels.

  Array<WPlane*, Exec> planes;
  Array<Complex<Real>*, Exec> values;
  Array<double*, Exec> block_sums;  ///< (plane, ov, ou), of the real parts.

  static const WTable& of(const WKernels<Real, Exec>& kernels) { return *kernels.table_; }
};

KOKKOS_INLINE_FUNCTION constexpr Index offset_count(int oversample) { return oversample / 2 + 1; }

}  // namespace fringekit::detail
