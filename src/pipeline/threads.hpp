#pragma once

#include <vector>

namespace fringekit::detail {

/// The threads that this process computes with on a CPU: as many as KOKKOS_NUM_THREADS or OMP_NUM_THREADS asks for, or
/// else its share of the cores. Needs no running Kokkos.
int host_threads();

/// For each of `most_cores`, 1 if this process's threads may run there, or else 0.
std::vector<int> usable_cores();

/// Makes threads that wait for one another give up their cores soon, unless OMP_WAIT_POLICY says otherwise. Spinning,
/// they keep the awaited one from running, and one other busy program on the machine then slows a run twentyfold.
void keep_waits_short();

}  // namespace fringekit::detail
