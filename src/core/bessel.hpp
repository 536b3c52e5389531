#pragma once

// The seam to each compiler's Bessel function, which is POSIX's on all but SYCL devices. The host has its own.

#include <cmath>

#include "core/intrinsics.hpp"
#include "fringekit/core/types.hpp"

#ifdef __SYCL_DEVICE_ONLY__
#include <sycl/ext/intel/math.hpp>
#endif

namespace fringekit::detail {

/// As accurate as the C library's, and several times as quick from 0 to 128.
double tabulated_bessel_j1(double x);

KOKKOS_FORCEINLINE_FUNCTION double bessel_j1(double x) {
#ifdef __SYCL_DEVICE_ONLY__
  return sycl::ext::intel::math::j1(x);
#elif defined(FRINGEKIT_DEVICE_CODE)
  return ::j1(x);
#else
  return tabulated_bessel_j1(x);
#endif
}

}  // namespace fringekit::detail
