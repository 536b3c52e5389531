#pragma once

// Hopper's warp-group products, for floats split as in mma.hpp. Four neighbouring warps each give their own 16 x 8 of
// A, and share 8 x 128 of B in scratch. A lane gets the results of 16 warp-wide products, while it runs on.
//
// They exist only in code for sm_90a, which `fringekit_add_hopper_source` builds beside the code for sm_90.

#include "core/mma.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

namespace fringekit::detail {

/// Whether this file gets code for sm_90a at all.
#if defined(FRINGEKIT_GROUP_PRODUCTS) && defined(__NVCC__)
inline constexpr bool builds_group_products = true;
#else
inline constexpr bool builds_group_products = false;
#endif

/// Whether that code is being compiled now.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool has_group_products = true;
#else
inline constexpr bool has_group_products = false;
#endif

/// 8 columns of B, as the units read them: in blocks of 8 x 16 bytes.
struct alignas(16) GroupColumns {
  unsigned leading[2][32];
  unsigned correction[2][32];

  __device__ void put(int lane, const MmaOperands<float, 2>& b) {
    for (int n = 0; n < 2; ++n) {
      leading[n][lane] = b.at[n].leading;
      correction[n][lane] = b.at[n].correction;
    }
  }
};

// The host sizes a kernel's scratch without knowing which of the two the device will use.
static_assert(sizeof(GroupColumns) == sizeof(MmaColumns<float>));

/// Comes between a thread's stores to B and the team's barrier.
FRINGEKIT_MMA_FUNCTION void publish_to_matrix_units() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// These enclose a batch of products.
FRINGEKIT_MMA_FUNCTION void begin_group_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
FRINGEKIT_MMA_FUNCTION void end_group_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits for all batches but the last `Pending`. No use of `sums` is moved before it.
template <int Pending, class Sums>
FRINGEKIT_MMA_FUNCTION void await_group_products(Sums& sums) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
  FRINGEKIT_UNROLL
  for (unsigned k = 0; k < sizeof(Sums) / sizeof(float); ++k)
    asm volatile("" : "+f"(reinterpret_cast<float*>(sums)[k]));
}

#define FRINGEKIT_FOUR(n) "+f"(sums[n][0]), "+f"(sums[n][1]), "+f"(sums[n][2]), "+f"(sums[n][3])
#define FRINGEKIT_SIXTEEN(n) FRINGEKIT_FOUR(n), FRINGEKIT_FOUR(n + 1), FRINGEKIT_FOUR(n + 2), FRINGEKIT_FOUR(n + 3)
#define FRINGEKIT_GROUP_PRODUCT(kind, options, part)                                                                  \
  asm volatile(                                                                                                       \
      "wgmma.mma_async.sync.aligned.m64n128" kind                                                                     \
      " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,"                      \
      "%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"              \
      "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}, {%64,%65,%66,%67}, %68, 1, 1, 1" options ";" \
      : FRINGEKIT_SIXTEEN(0), FRINGEKIT_SIXTEEN(4), FRINGEKIT_SIXTEEN(8), FRINGEKIT_SIXTEEN(12)                       \
      : "r"(upper.at[0].part), "r"(lower.at[0].part), "r"(upper.at[1].part), "r"(lower.at[1].part),                   \
        "l"(describe(b.part)))

/// Starts sums += A B, where B's columns begin with `b` and go on every `stride` bytes.
FRINGEKIT_MMA_FUNCTION void start_group_product(float (&sums)[16][4], const MmaOperands<float, 2>& upper,
                                                const MmaOperands<float, 2>& lower, const GroupColumns& b,
                                                std::uint64_t stride) {
  // An address and two strides, in units of 16 bytes.
  const auto describe = [&](const unsigned(&blocks)[2][32]) {
    const auto address = static_cast<unsigned>(__cvta_generic_to_shared(blocks));
    return (address >> 4 & 0x3FFF) | sizeof(blocks[0]) / 16 << 16 | stride / 16 << 32;
  };
  FRINGEKIT_GROUP_PRODUCT("k16.f32.bf16.bf16", ", 0", correction);
  FRINGEKIT_GROUP_PRODUCT("k8.f32.tf32.tf32", "", leading);
}

#undef FRINGEKIT_GROUP_PRODUCT
#undef FRINGEKIT_SIXTEEN
#undef FRINGEKIT_FOUR

}  // namespace fringekit::detail

#endif
