#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "fringekit/core/views.hpp"

// FRINGEKIT_FOR_EACH_SPACE(X, ...) expands X(..., Exec) once for each execution space that kernels are compiled for:
// the default one, the default host one, and Serial, where those differ.

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP) || defined(KOKKOS_ENABLE_SYCL)
#define FRINGEKIT_HAS_DEVICE
#endif

#if !defined(FRINGEKIT_DEFAULT_SPACE_ONLY) && defined(FRINGEKIT_HAS_DEVICE)
#define FRINGEKIT_FOR_HOST_SPACE(X, ...) X(__VA_ARGS__, Kokkos::DefaultHostExecutionSpace)
#else
#define FRINGEKIT_FOR_HOST_SPACE(X, ...)
#endif

#if !defined(FRINGEKIT_DEFAULT_SPACE_ONLY) && defined(KOKKOS_ENABLE_SERIAL) && \
    (defined(KOKKOS_ENABLE_OPENMP) || defined(KOKKOS_ENABLE_THREADS))
#define FRINGEKIT_FOR_SERIAL_SPACE(X, ...) X(__VA_ARGS__, Kokkos::Serial)
#else
#define FRINGEKIT_FOR_SERIAL_SPACE(X, ...)
#endif

#define FRINGEKIT_FOR_EACH_SPACE(X, ...)        \
  X(__VA_ARGS__, Kokkos::DefaultExecutionSpace) \
  FRINGEKIT_FOR_HOST_SPACE(X, __VA_ARGS__) FRINGEKIT_FOR_SERIAL_SPACE(X, __VA_ARGS__)

/// Expands X(Real, Exec) for both precisions in each of those spaces.
#define FRINGEKIT_FOR_EACH_BACKEND(X) FRINGEKIT_FOR_EACH_SPACE(X, float) FRINGEKIT_FOR_EACH_SPACE(X, double)

namespace fringekit::detail {

/// Whether `Exec` is a few wide cores, where a team is one thread, rather than a GPU.
template <class Exec>
inline constexpr bool is_host = std::is_same_v<typename Exec::memory_space, Kokkos::HostSpace>;

/// Where a team's larger tables go: a CPU's level 0 is small, and its level 1 is the same memory.
template <class Exec>
inline constexpr int scratch_level = is_host<Exec> ? 1 : 0;

/// 64-bit indices, which Kokkos does not give a GPU by default.
template <class Exec>
using Range = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>;

/// Asks Linux for large pages under a large array, which are quicker both to get and to stride through.
void prefer_large_pages(void* first, std::size_t bytes);

/// A plan's storage, allocated on `exec` and not cleared.
template <class Data, class Exec, class... Extents>
Array<Data, Exec> allocate(const Exec& exec, const std::string& label, Extents... extents) {
  Array<Data, Exec> array(Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, label),
                          static_cast<std::size_t>(extents)...);
  if constexpr (is_host<Exec>) prefer_large_pages(array.data(), array.size() * sizeof(*array.data()));
  return array;
}

/// Wraps host memory for a copy.
template <class T>
Kokkos::View<T*, Kokkos::LayoutRight, Kokkos::HostSpace> host_view(T* first, Index count) {
  return Kokkos::View<T*, Kokkos::LayoutRight, Kokkos::HostSpace>(first, static_cast<std::size_t>(count));
}

/// A copy of `values` in the memory of `exec`, for which it waits.
template <class T, class Exec>
Array<T*, Exec> upload(const Exec& exec, const std::string& label, const std::vector<T>& values) {
  auto copy = allocate<T*>(exec, label, values.size());
  Kokkos::deep_copy(exec, copy, host_view(values.data(), std::ssize(values)));
  exec.fence();
  return copy;
}

/// A copy on the host of `count` values in the memory of `exec`, for which it waits.
template <class Exec, class T>
std::vector<T> download(const Exec& exec, const T* first, Index count) {
  std::vector<T> values(count);
  Kokkos::deep_copy(exec, host_view(values.data(), count), Array<const T*, Exec>(first, count));
  exec.fence();
  return values;
}

/// Queues the zeroing of `count` numbers. Kokkos's own would use one of a CPU's threads.
template <class Exec, class T>
void clear_cells(const Exec& exec, T* first, Index count) {
  if constexpr (is_host<Exec>) {
    constexpr Index chunk = 1 << 14;
    Kokkos::parallel_for("fringekit::clear", Range<Exec>(exec, 0, (count + chunk - 1) / chunk),
                         [=](Index k) { std::fill(first + k * chunk, first + std::min(count, (k + 1) * chunk), T{}); });
  } else {
    Kokkos::deep_copy(exec, Array<char*, Exec>(reinterpret_cast<char*>(first), count * sizeof(T)), char{});
  }
}

}  // namespace fringekit::detail
