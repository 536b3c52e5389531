#include "pipeline/threads.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "fringekit/core/types.hpp"
#include "model/host_limits.hpp"
#include "model/parallel.hpp"
#include "pipeline/launch.hpp"
#include "stream/cores.hpp"

#ifdef KOKKOS_ENABLE_OPENMP
#include <omp.h>
#endif

namespace fringekit::detail {

namespace {

int threads_wanted() {
  if (const int asked = threads_asked_for(); asked > 0) return asked;
  const NodeShare share = node_share();
  // Threads wait for one another, so one more than a container has time for would hold up them all.
  const double cores = std::min(share.cores, cgroup_cores().value_or(most_cores) / share.tasks);
  return std::max(1, static_cast<int>(cores + 1e-6));
}

/// Threads that spin while they wait keep the awaited one from running, and one other busy program on the machine then
/// slows a run twentyfold. GCC's OpenMP reads its settings before main, but its manual promises short spins while it
/// has more threads than the process has cores. So a team that never works makes up the number. LLVM's yields by
/// itself.
void keep_waits_short([[maybe_unused]] int threads) {
#if defined(KOKKOS_ENABLE_OPENMP) && !defined(KMP_VERSION_MAJOR)
  // With more cores to spare, a neighbour has room of its own.
  constexpr int most_spare_cores = 8;
  const int spare_cores = omp_get_num_procs() - threads;
  if (threads == 1 || spare_cores < 0 || spare_cores > most_spare_cores) return;
  if (omp_get_proc_bind() != omp_proc_bind_false) return;
  std::thread([idlers = spare_cores + 2] {
    omp_set_dynamic(0);
#pragma omp parallel num_threads(idlers)
    while (true) pause();
  }).detach();
#endif
}

/// OpenMP binds every process from the first of its cores on, so ranks that share cores would crowd on to a few.
void unbind_on_shared_cores([[maybe_unused]] int threads) {
#ifdef KOKKOS_ENABLE_OPENMP
  if (omp_get_proc_bind() == omp_proc_bind_false) return;
  const std::vector<int> usable = usable_cores();
  if (node_share().cores >= static_cast<double>(std::ranges::count(usable, 1))) return;
#pragma omp parallel num_threads(threads)
  allow_cores(usable);
#endif
}

}  // namespace

int host_threads() {
  if (std::string_view(Kokkos::DefaultHostExecutionSpace::name()) == "Serial") return 1;
#ifdef KOKKOS_ENABLE_OPENMP
  return std::min(threads_wanted(), omp_get_max_active_levels() > 0 ? omp_get_thread_limit() : 1);
#else
  return threads_wanted();
#endif
}

void choose_worker_threads() {
  const std::vector<int> cores = usable_cores();
  set_worker_threads(std::min(threads_wanted(), static_cast<int>(std::ranges::count(cores, 1))), cores);
}

void start_kokkos() {
  choose_worker_threads();
  const int threads = host_threads();
#ifdef KOKKOS_ENABLE_OPENMP
  // Kokkos cuts its work for this many threads, and would leave out the share of any that OpenMP withheld.
  omp_set_dynamic(0);
  omp_set_num_threads(threads);
#endif
  // Kokkos refuses a setting that contradicts its variable.
  Kokkos::InitializationSettings settings;
  if (std::getenv("KOKKOS_NUM_THREADS") == nullptr) settings.set_num_threads(threads);
  // It would advise binding the threads, on standard output. That piles jobs which share a machine on its first cores.
  if (std::getenv("KOKKOS_DISABLE_WARNINGS") == nullptr) settings.set_disable_warnings(true);
  Kokkos::initialize(settings);
  unbind_on_shared_cores(threads);
  keep_waits_short(threads);
}

}  // namespace fringekit::detail
