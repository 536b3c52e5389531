#include "pipeline/threads.hpp"

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "model/host_limits.hpp"
#include "pipeline/ranks.hpp"

#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

namespace fringekit::detail {

int host_threads() {
  if (std::string_view(Kokkos::DefaultHostExecutionSpace::name()) == "Serial") return 1;
  for (const char* name : {"KOKKOS_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const char* const text = std::getenv(name);
    const long asked = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
    if (asked > 0) return static_cast<int>(std::min<long>(asked, most_cores));
  }
  const NodeShare share = node_share();
  // Threads wait for one another, so one more than a container has time for would hold up them all.
  const double cores = std::min(share.cores, cgroup_cores().value_or(most_cores) / share.tasks);
  return std::max(1, static_cast<int>(cores + 1e-6));
}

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
