#pragma once

namespace fringekit::detail {

/// The threads that this process computes with on a CPU: as many as KOKKOS_NUM_THREADS or OMP_NUM_THREADS asks for, or
/// else its share of the cores. Needs no running Kokkos.
int host_threads();

/// Gives `for_each_range` as many threads, on this process's cores, even where Kokkos has none on the host.
void choose_worker_threads();

/// Initialises Kokkos with `host_threads`.
void start_kokkos();

}  // namespace fringekit::detail
