#include "pipeline/threads.hpp"

#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <thread>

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

void keep_waits_short() {
#if defined(KOKKOS_ENABLE_OPENMP) && !defined(KMP_VERSION_MAJOR)
  // GCC's OpenMP reads its settings before main. But its manual promises short spins while it has more threads than the
  // process has cores, so a team that never works makes up the number. LLVM's OpenMP yields by itself.
  const int spare_cores = omp_get_num_procs() - host_threads();
  if (host_threads() == 1 || spare_cores < 0 || omp_get_proc_bind() != omp_proc_bind_false) return;
  std::thread([idlers = spare_cores + 2] {
#pragma omp parallel num_threads(idlers)
    while (true) pause();
  }).detach();
#endif
}

}  // namespace fringekit::detail
