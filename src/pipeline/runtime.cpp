#include "fringekit/pipeline/runtime.hpp"

#include <Kokkos_Core.hpp>

#include "pipeline/ranks.hpp"

namespace fringekit {

Runtime::Runtime() { Kokkos::initialize(); }

Runtime::~Runtime() { Kokkos::finalize(); }

BuildInfo build_info() {
  const std::string kokkos = std::to_string(KOKKOS_VERSION / 10000) + "." + std::to_string(KOKKOS_VERSION / 100 % 100) +
                             "." + std::to_string(KOKKOS_VERSION % 100);
#ifdef KOKKOS_ENABLE_CUDA
  const char* const options = "FFT: cuFFT";
#else
  const char* const options = "FFT: FFTW";
#endif
  return {FRINGEKIT_VERSION, kokkos, Kokkos::DefaultExecutionSpace::name(),
          options + std::string(detail::built_with_mpi ? "; MPI" : "; no MPI")};
}

}  // namespace fringekit
