#include "stream/cores.hpp"

#include <Kokkos_Macros.hpp>

#include "model/host_limits.hpp"

#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

namespace fringekit::detail {

std::vector<int> usable_cores() {
#ifdef KOKKOS_ENABLE_OPENMP
  // With OMP_PROC_BIND or OMP_PLACES, OpenMP has already bound this thread to the first of its places.
  if (omp_get_num_places() > 0) {
    std::vector<int> usable(most_cores);
    for (int place = 0; place < omp_get_num_places(); ++place) {
      std::vector<int> cores(omp_get_place_num_procs(place));
      omp_get_place_proc_ids(place, cores.data());
      for (const int core : cores) usable.at(core) = 1;
    }
    return usable;
  }
#endif
  return allowed_cores();
}

}  // namespace fringekit::detail
