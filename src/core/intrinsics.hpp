#pragma once

// The seam between portable kernels and what one compiler or device does faster. Each has a plain form.

#include <cstddef>
#include <cstring>
#include <utility>

#include "fringekit/core/math.hpp"

// A GPU's compiler reads each file twice, and this is set when it is making the device's code.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#define FRINGEKIT_DEVICE_CODE
#endif

#ifdef FRINGEKIT_DEVICE_CODE
#define FRINGEKIT_UNROLL _Pragma("unroll")
#define FRINGEKIT_UNROLL_BY_8 _Pragma("unroll 8")
#define FRINGEKIT_NO_UNROLL _Pragma("unroll 1")
#else
#define FRINGEKIT_UNROLL
#define FRINGEKIT_UNROLL_BY_8
#define FRINGEKIT_NO_UNROLL
#endif

/// For a lambda whose captures must stay in registers.
#define FRINGEKIT_INLINED __attribute__((always_inline))

#ifdef FRINGEKIT_DEVICE_CODE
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
  memcpy(static_cast<void*>(&result), &value, sizeof result);
  return result;
}

/// Calls `body(k)` for each k, unrolled by every compiler.
template <int... K, class Body>
KOKKOS_FORCEINLINE_FUNCTION void repeat(std::integer_sequence<int, K...> /*counts*/, const Body& body) {
  (body(K), ...);
}

/// The scratch to ask for, so that `team_scratch<T>` can align it.
template <class T>
constexpr std::size_t scratch_bytes() {
  return sizeof(T) + alignof(T);
}

/// A team's scratch as one `T`.
template <class T, int Level = 0, class Team>
KOKKOS_FORCEINLINE_FUNCTION T& team_scratch(const Team& team) {
  T* const scratch = static_cast<T*>(team.team_scratch(Level).get_shmem_aligned(sizeof(T), alignof(T)));
#ifdef __CUDA_ARCH__
  // Without this hint every access takes the slower generic route.
  if constexpr (Level == 0) __builtin_assume(__isShared(scratch));
#endif
  return *scratch;
}

/// A load of data that no running kernel writes.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T load_constant(const T* address) {
#ifdef __CUDA_ARCH__
  if constexpr (alignof(T) == 16) {
    constexpr int count = sizeof(T) / sizeof(int4);
    struct {
      int4 at[count];
    } words;
    for (int k = 0; k < count; ++k) words.at[k] = __ldg(reinterpret_cast<const int4*>(address) + k);
    return bits_as<T>(words);
  } else if constexpr (alignof(T) == 8 && sizeof(T) == 8) {
    return bits_as<T>(__ldg(reinterpret_cast<const int2*>(address)));
  } else {
    return *address;
  }
#else
  return *address;
#endif
}

/// A load of 16 bytes that are read once, and so should not push other data out of the first-level cache.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T load_once(const T* address) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  int4 word;
  asm volatile("ld.global.L1::no_allocate.v4.b32 {%0,%1,%2,%3}, [%4];"
               : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
               : "l"(address));
  return bits_as<T>(word);
#else
  return *address;
#endif
}

/// Asks for memory that will be read soon.
KOKKOS_FORCEINLINE_FUNCTION void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}

/// Starts a copy to scratch, of zeros unless it is `wanted`. Both ends are aligned to its size.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void start_copy(T& target, const void* source, bool wanted = true) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(&target));
  const int bytes = wanted ? sizeof(T) : 0;
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(source), "n"(sizeof(T)), "r"(bytes));
#else
  target = wanted ? *static_cast<const T*>(source) : T{};
#endif
}

KOKKOS_FORCEINLINE_FUNCTION void end_batch_of_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all of this thread's batches but the last `Pending`.
template <int Pending>
KOKKOS_FORCEINLINE_FUNCTION void await_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

/// Whether `start_atomic_add` takes a `Word`. It saves a GPU's thread from waiting for the old values.
template <class Word>
inline constexpr bool has_atomic_add = false;

template <class Word>
KOKKOS_FORCEINLINE_FUNCTION void start_atomic_add(Word& target, const Word& word);

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
template <>
inline constexpr bool has_atomic_add<Packed<float, 4>> = true;

/// One thread's additions are made in the order of its calls. Subnormal numbers count as 0.
template <>
KOKKOS_FORCEINLINE_FUNCTION void start_atomic_add(Packed<float, 4>& target, const Packed<float, 4>& word) {
  asm volatile("red.global.add.v4.f32 [%0], {%1,%2,%3,%4};" ::"l"(__cvta_generic_to_global(&target)), "f"(word.at[0]),
               "f"(word.at[1]), "f"(word.at[2]), "f"(word.at[3])
               : "memory");
}
#endif

/// a b + c, in one instruction where there is one. A CPU's compiler is told to fuse nothing else, since it could do so
/// in a loop's vectors and not in its remainder. A GPU's would move the additions that branches share out of them.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real multiply_add(Real a, Real b, Real c) {
#if defined(FRINGEKIT_DEVICE_CODE) || defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA)
  return Kokkos::fma(a, b, c);
#else
  return a * b + c;
#endif
}

/// 1 / x to an ulp or two, for x of ordinary size.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real reciprocal(Real x) {
#ifdef __CUDA_ARCH__
  Real estimate;
  if constexpr (std::is_same_v<Real, float>) {
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return estimate;
  } else {
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const Real error = 1 - x * estimate;
    return estimate + estimate * (error + error * error);
  }
#else
#ifdef __HIP_DEVICE_COMPILE__
  if constexpr (std::is_same_v<Real, float>) return __builtin_amdgcn_rcpf(x);
#endif
  return 1 / x;
#endif
}

/// 2^x to two ulps by a GPU's own instruction, with subnormal results taken as 0.
KOKKOS_FORCEINLINE_FUNCTION float native_exp2(float x) {
#ifdef __CUDA_ARCH__
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
#elif defined(__HIP_DEVICE_COMPILE__)
  return __builtin_amdgcn_exp2f(x);
#else
  return Kokkos::exp2(x);
#endif
}

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
inline constexpr bool device_has_exp2 = true;
#else
inline constexpr bool device_has_exp2 = false;
#endif

#ifdef __CUDA_ARCH__
#define FRINGEKIT_NATIVE_SINES

/// To 5e-7 for angles within pi of 0.
KOKKOS_FORCEINLINE_FUNCTION math::SinCos<float> native_sincos(float radians) {
  return {__sinf(radians), __cosf(radians)};
}
#endif

/// 1 / sqrt(x) to two ulps, for x of ordinary size.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real quick_rsqrt(Real x) {
#ifdef __CUDA_ARCH__
  Real estimate;
  if constexpr (std::is_same_v<Real, float>) {
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return estimate;
  } else {
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const Real error = 1 - x * estimate * estimate;
    return estimate + estimate * error * (0.5 + 0.375 * error);
  }
#else
#ifdef __HIP_DEVICE_COMPILE__
  if constexpr (std::is_same_v<Real, float>) return __builtin_amdgcn_rsqf(x);
#endif
  return 1 / Kokkos::sqrt(x);
#endif
}

/// sqrt(x) to two ulps, for x of ordinary size.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real quick_sqrt(Real x) {
#ifdef __CUDA_ARCH__
  Real estimate;
  if constexpr (std::is_same_v<Real, float>) {
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return estimate;
  } else {
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    const Real root = x * estimate;
    const Real error = 1 - root * estimate;
    return root + root * error * (0.5 + 0.375 * error);
  }
#else
#ifdef __HIP_DEVICE_COMPILE__
  if constexpr (std::is_same_v<Real, float>) return __builtin_amdgcn_sqrtf(x);
#endif
  return Kokkos::sqrt(x);
#endif
}

}  // namespace fringekit::detail
