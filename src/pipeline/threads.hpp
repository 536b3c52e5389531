#pragma once

namespace fringekit::detail {

/// The threads that this process computes with on a CPU: as many as KOKKOS_NUM_THREADS or OMP_NUM_THREADS asks for, or
/// else its share of the cores. Needs no running Kokkos.
int host_threads();

/// Initialises Kokkos with that many.
void start_kokkos();

}  // namespace fringekit::detail
