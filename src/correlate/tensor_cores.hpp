#pragma once

// The seam to a vendor's matrix units.

#include "correlate/pass.hpp"

namespace fringekit::detail {

template <class Exec>
inline constexpr bool has_tensor_cores = false;

#if defined(KOKKOS_ENABLE_CUDA) && defined(KOKKOS_ARCH_HOPPER90)
#define FRINGEKIT_TENSOR_CORES
template <>
inline constexpr bool has_tensor_cores<Kokkos::Cuda> = true;
#endif

// Both need Jones terms that are aligned to 16 bytes, or to their size if that is less.

/// For points without smearing.
template <class Real, class Exec>
PartCounts sum_on_tensor_cores(const Exec& exec, const Pass<Real>& pass);

/// For 2 x 2 terms with Gaussians or smearing.
template <class Real, class Exec>
PartCounts sum_by_tile_on_tensor_cores(const Exec& exec, const Pass<Real>& pass);

}  // namespace fringekit::detail
