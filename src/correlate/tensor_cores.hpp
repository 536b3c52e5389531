#pragma once

// The seam to a vendor's matrix units, which sum points without smearing.

#include "correlate/pass.hpp"

namespace fringekit::detail {

template <class Exec>
inline constexpr bool has_tensor_cores = false;

#if defined(KOKKOS_ENABLE_CUDA) && defined(KOKKOS_ARCH_HOPPER90)
#define FRINGEKIT_TENSOR_CORES
template <>
inline constexpr bool has_tensor_cores<Kokkos::Cuda> = true;
#endif

template <class Real, class Exec>
PartCounts sum_on_tensor_cores(const Exec& exec, const Pass<Real>& pass);

}  // namespace fringekit::detail
