#pragma once

// Launches a kernel of teams with a fixed size and scratch. The kernel has `threads`, `resident` (teams that must fit
// one multiprocessor) and `Scratch`, and is called with a team and that.
//
// The portable launch is a TeamPolicy. Hopper GPUs can also start a kernel while the one before it ends, which Kokkos
// cannot ask for, and which matters where a whole call takes tens of microseconds.

#include "core/device.hpp"
#include "core/intrinsics.hpp"

namespace fringekit::detail {

/// In a kernel that `launch_early` starts, this comes before any use of what the kernel before it touches.
KOKKOS_FORCEINLINE_FUNCTION void await_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

KOKKOS_FORCEINLINE_FUNCTION void let_next_kernel_start() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

template <class Exec, class Kernel>
struct WithScratch {
  Kernel kernel;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    kernel(team, team_scratch<typename Kernel::Scratch, scratch_level<Exec>>(team));
  }
};

template <class Exec, class Kernel>
void launch_teams(const char* label, const Exec& exec, int teams, const Kernel& kernel) {
  static_assert(sizeof(typename Kernel::Scratch) < 47 * 1024, "Kokkos gives a team no more");
  Kokkos::TeamPolicy<Exec, TeamBounds<Kernel::threads, Kernel::resident>> policy(exec, teams, Kernel::threads);
  policy.set_scratch_size(scratch_level<Exec>, Kokkos::PerTeam(scratch_bytes<typename Kernel::Scratch>()));
  Kokkos::parallel_for(label,
                       Kokkos::Experimental::require(policy, Kokkos::Experimental::WorkItemProperty::HintLightWeight),
                       WithScratch<Exec, Kernel>{kernel});
}

template <class Exec>
inline constexpr bool launches_early = false;

/// Where `launches_early`, the scratch may be as large as the device allows.
template <class Exec, class Kernel>
void launch_early(const char* label, const Exec& exec, int teams, const Kernel& kernel) {
  launch_teams(label, exec, teams, kernel);
}

#if defined(KOKKOS_ENABLE_CUDA) && defined(KOKKOS_ARCH_HOPPER90)

template <>
inline constexpr bool launches_early<Kokkos::Cuda> = true;

struct BlockTeam {
  __device__ static int league_rank() { return static_cast<int>(blockIdx.x); }
  __device__ static int team_rank() { return static_cast<int>(threadIdx.x); }
  __device__ static void team_barrier() { __syncthreads(); }
};

template <class Kernel>
__global__ __launch_bounds__(Kernel::threads, Kernel::resident) void run_teams(const __grid_constant__ Kernel kernel) {
  extern __shared__ __align__(16) char scratch[];
  __builtin_assume(threadIdx.x < Kernel::threads);
  kernel(BlockTeam{}, *reinterpret_cast<typename Kernel::Scratch*>(scratch));
}

template <class Kernel>
void launch_early(const char* label, const Kokkos::Cuda& exec, int teams, const Kernel& kernel) {
  constexpr std::size_t bytes = sizeof(typename Kernel::Scratch);
  static_assert(bytes <= 227 * 1024, "Hopper gives a team no more");
  const bool profiled = Kokkos::Tools::profileLibraryLoaded();
  std::uint64_t launch = 0;
  if (profiled) Kokkos::Tools::beginParallelFor(label, Kokkos::Tools::Experimental::device_id(exec), &launch);
  select_device(exec);
  static thread_local int allowed_on_device = -1;
  if (bytes > 48 * 1024 && allowed_on_device != exec.cuda_device()) {
    check_device(cudaFuncSetAttribute(run_teams<Kernel>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes), label);
    allowed_on_device = exec.cuda_device();
  }
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(teams), dim3(Kernel::threads), bytes, exec.cuda_stream(), &early, 1};
  check_device(cudaLaunchKernelEx(&config, run_teams<Kernel>, kernel), label);
  if (profiled) Kokkos::Tools::endParallelFor(launch);
}

#endif

}  // namespace fringekit::detail
