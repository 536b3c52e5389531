#pragma once

// The seam to a vendor's matrix units.
//
// NVIDIA's warp-wide matrix products at full accuracy. A is 16 x 4N and B is 4N x 8, for N of 1 or 2. Lane 4g + t gives
// columns t + 4n of A's rows g and g + 8, and those rows of B's column g. It gets columns 2t and 2t + 1 of those rows.

#include "core/device.hpp"
#include "core/intrinsics.hpp"

namespace fringekit::detail {

template <class Exec>
inline constexpr bool has_tensor_cores = false;

#if defined(KOKKOS_ENABLE_CUDA) && defined(KOKKOS_ARCH_HOPPER90)
#define FRINGEKIT_TENSOR_CORES
template <>
inline constexpr bool has_tensor_cores<DeviceExec> = true;

/// For the functions of a kernel that uses the matrix units, which exist on the device alone.
#define FRINGEKIT_MMA_FUNCTION __device__ __forceinline__

FRINGEKIT_MMA_FUNCTION void align_lanes() { __syncwarp(); }

/// The compiler moves no instruction past this, which only counts an event for profilers. Products and plain arithmetic
/// in double share a pipe that loses 12 cycles at each change between them, so they are kept in separate runs.
FRINGEKIT_MMA_FUNCTION void end_run_of_instructions() { asm volatile("pmevent 0;"); }

/// The value of the lane whose number differs from this one's in `bit`.
template <class Real>
FRINGEKIT_MMA_FUNCTION Real from_other_lane(Real value, int bit) {
  return __shfl_xor_sync(~0U, value, bit);
}

/// The compiler knows that the result is the same in every lane.
template <class T>
FRINGEKIT_MMA_FUNCTION T from_lane(T value, int lane) {
  return __shfl_sync(~0U, value, lane);
}

/// Asks for 64 bytes to be brought to the second-level cache.
FRINGEKIT_MMA_FUNCTION void prefetch_to_l2(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// For an address that was itself read from memory, whose loads would otherwise take the slower generic route.
template <class T>
FRINGEKIT_MMA_FUNCTION T* in_device_memory(T* address) {
  __builtin_assume(__isGlobal(address));
  return address;
}

template <class Real>
struct MmaOperand;

template <>
struct MmaOperand<double> {
  double value;

  __device__ static MmaOperand left(double value) { return {value}; }
  __device__ static MmaOperand right(double value) { return {value}; }
  __device__ MmaOperand operator-() const { return {-value}; }
};

/// A float is its leading 11 bits, which TF32 holds, and a rest: a b = lead(a) lead(b) + lead(a) rest(b) + rest(a) b.
/// A TF32 product takes the first term and a bfloat16 product the others. Each keeps float's range.
template <>
struct MmaOperand<float> {
  unsigned leading;
  unsigned correction;

  __device__ static MmaOperand left(float value) {
    const float first = lead(__float_as_uint(value));
    return pack(first, first, value - first);
  }

  __device__ static MmaOperand right(float value) {
    const float first = lead(__float_as_uint(value));
    return pack(first, value - first, value);
  }

  __device__ MmaOperand operator-() const { return {leading ^ 0x80000000U, correction ^ 0x80008000U}; }

 private:
  __device__ static float lead(unsigned bits) { return __uint_as_float(bits & 0xFFFFE000U); }

  __device__ static MmaOperand pack(float leading, float first, float second) {
    MmaOperand operand{__float_as_uint(leading), 0};
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(operand.correction) : "f"(first), "f"(second));
    return operand;
  }
};

template <class Real, int N>
struct MmaOperands {
  MmaOperand<Real> at[N];
};

/// A lane's part of A for N = 1, in the order of the registers that a product reads. One load then brings it.
template <class Real>
struct MmaRows;

template <>
struct alignas(16) MmaRows<double> {
  double values[2];

  __device__ static MmaRows of(MmaOperand<double> upper, MmaOperand<double> lower) {
    return {{upper.value, lower.value}};
  }
  __device__ MmaOperands<double, 1> row(int k) const { return {{{values[k]}}}; }
};

template <>
struct alignas(16) MmaRows<float> {
  unsigned leading[2];
  unsigned corrections[2];

  __device__ static MmaRows of(MmaOperand<float> upper, MmaOperand<float> lower) {
    return {{upper.leading, lower.leading}, {upper.correction, lower.correction}};
  }
  __device__ MmaOperands<float, 1> row(int k) const { return {{{leading[k], corrections[k]}}}; }
};

/// B for N = 2, in scratch.
template <class Real>
struct MmaColumns {
  MmaRows<Real> of_lane[32];

  __device__ void put(int lane, const MmaOperands<Real, 2>& b) { of_lane[lane] = MmaRows<Real>::of(b.at[0], b.at[1]); }

  __device__ MmaOperands<Real, 2> get(int lane) const {
    const MmaRows<Real> pair = of_lane[lane];
    return {{pair.row(0).at[0], pair.row(1).at[0]}};
  }
};

/// sum += A B, where `upper` and `lower` are A's rows g and g + 8.
template <int N>
__device__ void add_mma(double (&sum)[4], const MmaOperands<double, N>& upper, const MmaOperands<double, N>& lower,
                        const MmaOperands<double, N>& b) {
  if constexpr (N == 1) {
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
        : "d"(upper.at[0].value), "d"(lower.at[0].value), "d"(b.at[0].value));
  } else {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
        : "d"(upper.at[0].value), "d"(lower.at[0].value), "d"(upper.at[1].value), "d"(lower.at[1].value),
          "d"(b.at[0].value), "d"(b.at[1].value));
  }
}

template <int N>
__device__ void add_mma(float (&sum)[4], const MmaOperands<float, N>& upper, const MmaOperands<float, N>& lower,
                        const MmaOperands<float, N>& b) {
  if constexpr (N == 1) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(upper.at[0].correction), "r"(lower.at[0].correction), "r"(b.at[0].correction));
    asm("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(upper.at[0].leading), "r"(lower.at[0].leading), "r"(b.at[0].leading));
  } else {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(upper.at[0].correction), "r"(lower.at[0].correction), "r"(upper.at[1].correction),
          "r"(lower.at[1].correction), "r"(b.at[0].correction), "r"(b.at[1].correction));
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(upper.at[0].leading), "r"(lower.at[0].leading), "r"(upper.at[1].leading), "r"(lower.at[1].leading),
          "r"(b.at[0].leading), "r"(b.at[1].leading));
  }
}

/// sum += A B for N = 2, from plain numbers and to their last bit or two, for sums whose rounding errors are magnified
/// later. A float takes three TF32 products.
template <class Real>
__device__ void add_precise_mma(Real (&sum)[4], const Real (&upper)[2], const Real (&lower)[2], const Real (&b)[2]) {
  if constexpr (std::is_same_v<Real, double>) {
    using Pair = MmaOperands<double, 2>;
    add_mma(sum, Pair{{{upper[0]}, {upper[1]}}}, Pair{{{lower[0]}, {lower[1]}}}, Pair{{{b[0]}, {b[1]}}});
  } else {
    const auto lead = [](float x) { return (__float_as_uint(x) + 0x1000) & 0xFFFFE000U; };
    const auto rest = [&](float x) { return __float_as_uint(x - __uint_as_float(lead(x))); };
    const auto add = [&](const auto& of_a, const auto& of_b) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
          : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
          : "r"(of_a(upper[0])), "r"(of_a(lower[0])), "r"(of_a(upper[1])), "r"(of_a(lower[1])), "r"(of_b(b[0])),
            "r"(of_b(b[1])));
    };
    add(rest, lead);
    add(lead, rest);
    add(lead, lead);
  }
}

#endif

}  // namespace fringekit::detail
