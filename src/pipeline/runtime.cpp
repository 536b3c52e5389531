#include "fringekit/pipeline/runtime.hpp"

#include "core/device.hpp"
#include "core/host_vectors.hpp"
#include "fringekit/correlate/correlator.hpp"
#include "pipeline/launch.hpp"
#include "pipeline/threads.hpp"

namespace fringekit {

Runtime::Runtime() { detail::start_kokkos(); }

Runtime::~Runtime() { Kokkos::finalize(); }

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
