#include "fringekit/pipeline/runtime.hpp"

#include <algorithm>
#include <cstdlib>
#include <future>

#include "core/device.hpp"
#include "core/host_vectors.hpp"
#include "fringekit/correlate/correlator.hpp"
#include "fringekit/stream/device.hpp"
#include "pipeline/execution.hpp"
#include "pipeline/launch.hpp"
#include "pipeline/threads.hpp"

namespace fringekit {

namespace {

/// Valid from when a Runtime puts off the start of Kokkos until that has come.
std::future<void> deferred_start;

bool is_any_set(std::initializer_list<const char*> variables) {
  return std::ranges::any_of(variables, [](const char* name) { return std::getenv(name) != nullptr; });
}

}  // namespace

Runtime::Runtime(Start start) : owns_kokkos_(!Kokkos::is_initialized() && !deferred_start.valid()) {
  if (!owns_kokkos_) return;
  // A profiling tool is loaded with Kokkos, and must see each region from its start.
  if (start == Start::now || is_any_set({"KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"})) {
    detail::start_kokkos();
    return;
  }
  const bool first_device = detail::node_share().tasks == 1 &&
                            !is_any_set({"KOKKOS_DEVICE_ID", "KOKKOS_VISIBLE_DEVICES", "KOKKOS_MAP_DEVICE_ID_BY"});
  deferred_start = std::async(detail::is_host<detail::RunExec> ? std::launch::deferred : std::launch::async,
                              detail::warm_up_device, first_device);
}

Runtime::~Runtime() {
  if (!owns_kokkos_) return;
  deferred_start = {};
  if (Kokkos::is_initialized()) Kokkos::finalize();
}

detail::RunExec detail::execution_space(const RunOptions& options) {
  if (deferred_start.valid()) {
    deferred_start.get();
    start_kokkos();
  }
  if (!Kokkos::is_initialized()) throw Error("Kokkos is not running; make a fringekit::Runtime first");
  return options.instance ? options.instance->exec : RunExec();
}

detail::MemoryBudget detail::memory_budget(const RunOptions& options) {
  return {options.max_memory_bytes,
          Kokkos::is_initialized() ? free_device_bytes(execution_space(options)) : std::nullopt, node_share().tasks};
}

BuildInfo build_info() {
  using Exec = Kokkos::DefaultExecutionSpace;
  const std::string kokkos = std::to_string(KOKKOS_VERSION / 10000) + "." + std::to_string(KOKKOS_VERSION / 100 % 100) +
                             "." + std::to_string(KOKKOS_VERSION % 100);
  std::string options = "FFT: ";
  options += detail::fft_library;
  const std::string vectors = detail::is_host<Exec> ? detail::host_vectors.name : "";
  if (detail::is_host<Exec>) {
    options += "; vectors: ";
    options += vectors.empty() ? "baseline" : vectors;
    if (FRINGEKIT_NATIVE != 0) options += ", for the processor that built it";
  }
  options += has_gemm_correlator() ? "; gemm" : "; no gemm (no Kokkos Kernels)";
  options += detail::built_with_mpi ? "; MPI" : "; no MPI";
  return {FRINGEKIT_VERSION, kokkos,  Exec::name(),
          options,           vectors, detail::is_host<Exec> ? detail::host_threads() : 0};
}

}  // namespace fringekit
