#pragma once

// The seam to what each GPU's runtime says of its device.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>

#include "core/backends.hpp"
#include "fringekit/core/error.hpp"

namespace fringekit::detail {

#if defined(KOKKOS_ENABLE_CUDA)

using DeviceExec = Kokkos::Cuda;
inline constexpr int device_wave_lanes = 32;
inline constexpr const char* fft_library = "cuFFT";

inline void check_device(cudaError_t result, const char* what) {
  if (result != cudaSuccess) throw Error(std::string(what) + " failed: " + cudaGetErrorString(result));
}

/// A vendor's calls work on the current device, which need not be the instance's.
inline void select_device(const DeviceExec& exec) { check_device(cudaSetDevice(exec.cuda_device()), "cudaSetDevice"); }

/// Has the driver start, which takes a while, and with `first_device` that device too. Any thread may call it.
/// Kokkos reports a failure when it starts.
inline void warm_up_device(bool first_device) {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) == cudaSuccess && (first_device || devices == 1))
    static_cast<void>(cudaFree(nullptr));
}

/// Memory that cannot be pinned is only slower to copy.
inline bool pin_pages(void* first, std::size_t bytes) {
  const bool pinned = cudaHostRegister(first, bytes, cudaHostRegisterPortable) == cudaSuccess;
  if (!pinned) static_cast<void>(cudaGetLastError());
  return pinned;
}

inline void unpin_pages(void* first) { static_cast<void>(cudaHostUnregister(first)); }

inline int multiprocessors(const DeviceExec& exec) { return exec.cuda_device_prop().multiProcessorCount; }

inline std::optional<Index> free_device_bytes(const DeviceExec& exec) {
  select_device(exec);
  std::size_t free_bytes = 0, total_bytes = 0;
  check_device(cudaMemGetInfo(&free_bytes, &total_bytes), "cudaMemGetInfo");
  return static_cast<Index>(free_bytes);
}

#elif defined(KOKKOS_ENABLE_HIP)

using DeviceExec = Kokkos::HIP;
inline constexpr int device_wave_lanes = Kokkos::Impl::HIPTraits::WarpSize;
inline constexpr const char* fft_library = "hipFFT";

inline void check_device(hipError_t result, const char* what) {
  if (result != hipSuccess) throw Error(std::string(what) + " failed: " + hipGetErrorString(result));
}

inline void select_device(const DeviceExec& exec) { check_device(hipSetDevice(exec.hip_device()), "hipSetDevice"); }

inline void warm_up_device(bool first_device) {
  int devices = 0;
  if (hipGetDeviceCount(&devices) == hipSuccess && (first_device || devices == 1)) static_cast<void>(hipFree(nullptr));
}

inline bool pin_pages(void* first, std::size_t bytes) {
  const bool pinned = hipHostRegister(first, bytes, hipHostRegisterPortable) == hipSuccess;
  if (!pinned) static_cast<void>(hipGetLastError());
  return pinned;
}

inline void unpin_pages(void* first) { static_cast<void>(hipHostUnregister(first)); }

inline int multiprocessors(const DeviceExec& exec) { return exec.hip_device_prop().multiProcessorCount; }

inline std::optional<Index> free_device_bytes(const DeviceExec& exec) {
  select_device(exec);
  std::size_t free_bytes = 0, total_bytes = 0;
  check_device(hipMemGetInfo(&free_bytes, &total_bytes), "hipMemGetInfo");
  return static_cast<Index>(free_bytes);
}

#elif defined(KOKKOS_ENABLE_SYCL)

using DeviceExec = Kokkos::SYCL;
inline constexpr int device_wave_lanes = 32;
inline constexpr const char* fft_library = "oneMKL";

/// Intel's GPUs count each vector engine as a compute unit, and eight of those share their scratch.
inline int multiprocessors(const DeviceExec& exec) {
  const auto units = static_cast<int>(exec.sycl_queue().get_device().get_info<sycl::info::device::max_compute_units>());
  return std::max(1, units / 8);
}

/// A device that cannot say what is free gives its whole size.
inline std::optional<Index> free_device_bytes(const DeviceExec& exec) {
  const sycl::device device = exec.sycl_queue().get_device();
  return static_cast<Index>(device.has(sycl::aspect::ext_intel_free_memory)
                                ? device.get_info<sycl::ext::intel::info::device::free_memory>()
                                : device.get_info<sycl::info::device::global_mem_size>());
}

#else

inline constexpr int device_wave_lanes = 1;
inline constexpr const char* fft_library = "FFTW";

#endif

#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP)
inline void warm_up_device(bool /*first_device*/) {}
inline bool pin_pages(void* /*first*/, std::size_t /*bytes*/) { return false; }
inline void unpin_pages(void* /*first*/) {}
#endif

/// A CPU has no memory of its own.
template <class Exec, std::enable_if_t<is_host<Exec>, int> = 0>
std::optional<Index> free_device_bytes(const Exec& /*exec*/) {
  return std::nullopt;
}

/// The threads that run in step: a warp, a wavefront or a sub-group. A team of fewer leaves some of them idle.
template <class Exec>
inline constexpr int wave_lanes = is_host<Exec> ? 1 : device_wave_lanes;

/// For teams of `Threads`, of which `Resident` must fit one NVIDIA multiprocessor. HIP takes the second number for
/// wavefronts in each SIMD unit, and asking for more than one there makes the large kernels spill registers.
/// `ManyRegisters` is for a large kernel with no such bounds, which HIP would fit into teams of 1024.
#ifdef KOKKOS_ENABLE_HIP
template <int Threads, int Resident>
using TeamBounds = Kokkos::LaunchBounds<Threads, 1>;
using ManyRegisters = Kokkos::LaunchBounds<256, 1>;
#else
using ManyRegisters = Kokkos::LaunchBounds<>;
template <int Threads, int Resident>
using TeamBounds = Kokkos::LaunchBounds<Threads, Resident>;
#endif

template <class Exec>
using LargeKernelRange = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>, ManyRegisters>;

}  // namespace fringekit::detail
