#pragma once

// The seam between portable kernels and what one compiler or device does faster. Each has a plain form.

#include <cstddef>
#include <cstring>

#include "fringekit/core/types.hpp"

#ifdef __CUDA_ARCH__
#define FRINGEKIT_UNROLL _Pragma("unroll")
#define FRINGEKIT_NO_UNROLL _Pragma("unroll 1")
#else
#define FRINGEKIT_UNROLL
#define FRINGEKIT_NO_UNROLL
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define FRINGEKIT_SIMD
#else
#define FRINGEKIT_SIMD _Pragma("omp simd")
#endif

namespace fringekit::detail {

/// `N` numbers that move in one load or store.
template <class T, int N>
struct alignas(N * sizeof(T)) Packed {
  T at[N];
};

template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION To bits_as(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

/// The level-0 scratch to ask for, so that `team_scratch<T>` can align it.
template <class T>
constexpr std::size_t scratch_bytes() {
  return sizeof(T) + alignof(T);
}

/// A team's level-0 scratch as one `T`.
template <class T, class Team>
KOKKOS_FORCEINLINE_FUNCTION T& team_scratch(const Team& team) {
  T* const scratch = static_cast<T*>(team.team_shmem().get_shmem_aligned(sizeof(T), alignof(T)));
#ifdef __CUDA_ARCH__
  // Without this hint every access takes the slower generic route.
  __builtin_assume(__isShared(scratch));
#endif
  return *scratch;
}

/// A load of data that no running kernel writes.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T load_constant(const T* address) {
#ifdef __CUDA_ARCH__
  if constexpr (alignof(T) == 16 && sizeof(T) == 16) {
    return bits_as<T>(__ldg(reinterpret_cast<const int4*>(address)));
  } else if constexpr (alignof(T) == 8 && sizeof(T) == 8) {
    return bits_as<T>(__ldg(reinterpret_cast<const int2*>(address)));
  } else {
    return *address;
  }
#else
  return *address;
#endif
}

}  // namespace fringekit::detail
