#pragma once

// The seam to the vector instructions that a CPU's kernels are compiled for.

namespace fringekit::detail {

struct HostVectors {
  const char* name;  ///< Empty for those that every processor of the kind has.
  int bytes;
};

#if defined(__AVX512F__)
inline constexpr HostVectors host_vectors{"AVX-512", 64};
#elif defined(__AVX2__)
inline constexpr HostVectors host_vectors{"AVX2", 32};
#elif defined(__AVX__)
inline constexpr HostVectors host_vectors{"AVX", 32};
#elif defined(__ARM_FEATURE_SVE)
inline constexpr HostVectors host_vectors{"SVE", 32};
#else
inline constexpr HostVectors host_vectors{"", 16};
#endif

}  // namespace fringekit::detail
