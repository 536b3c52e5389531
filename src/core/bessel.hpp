#pragma once

// The seam to each compiler's Bessel function, which is POSIX's on all but SYCL devices.

#include <cmath>

#include "fringekit/core/types.hpp"

#ifdef __SYCL_DEVICE_ONLY__
#include <sycl/ext/intel/math.hpp>
#endif

namespace fringekit::detail {

KOKKOS_FORCEINLINE_FUNCTION double bessel_j1(double x) {
#ifdef __SYCL_DEVICE_ONLY__
  return sycl::ext::intel::math::j1(x);
#else
  return ::j1(x);
#endif
}

}  // namespace fringekit::detail
