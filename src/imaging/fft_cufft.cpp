#include <cufft.h>

#include <string>

#include "fringekit/core/error.hpp"
#include "imaging/fft.hpp"

namespace fringekit::detail {
namespace {

void check(cufftResult result, const char* call) {
  if (result != CUFFT_SUCCESS) throw Error(std::string(call) + " failed with cuFFT error " + std::to_string(result));
}

/// cuFFT works on the current device, which need not be the instance's.
void select_device(const Kokkos::Cuda& exec) {
  const cudaError_t result = cudaSetDevice(exec.cuda_device());
  if (result != cudaSuccess) throw Error(std::string("cudaSetDevice failed: ") + cudaGetErrorString(result));
}

}  // namespace

template <class Real, class Exec>
struct GridFft<Real, Exec>::Plan {
  cufftHandle handle{};

  Plan() { check(cufftCreate(&handle), "cufftCreate"); }
  ~Plan() { cufftDestroy(handle); }
};

template <class Real, class Exec>
GridFft<Real, Exec>::GridFft(const Exec& exec, const Grid<Real, Exec>& grid) : exec_(exec), grid_(grid) {
  select_device(exec);
  plan_ = std::make_unique<Plan>();
  long long extents[] = {static_cast<long long>(grid.extent(0)), static_cast<long long>(grid.extent(1))};
  std::size_t work_bytes = 0;
  check(cufftMakePlanMany64(plan_->handle, 2, extents, nullptr, 1, 0, nullptr, 1, 0,
                            std::is_same_v<Real, float> ? CUFFT_C2C : CUFFT_Z2Z, 1, &work_bytes),
        "cufftMakePlanMany64");
  check(cufftSetStream(plan_->handle, exec.cuda_stream()), "cufftSetStream");
}

template <class Real, class Exec>
GridFft<Real, Exec>::~GridFft() = default;

template <class Real, class Exec>
void GridFft<Real, Exec>::forward() {
  select_device(exec_);
  if constexpr (std::is_same_v<Real, float>) {
    auto* const cells = reinterpret_cast<cufftComplex*>(grid_.data());
    check(cufftExecC2C(plan_->handle, cells, cells, CUFFT_FORWARD), "cufftExecC2C");
  } else {
    auto* const cells = reinterpret_cast<cufftDoubleComplex*>(grid_.data());
    check(cufftExecZ2Z(plan_->handle, cells, cells, CUFFT_FORWARD), "cufftExecZ2Z");
  }
}

template class GridFft<float, Kokkos::Cuda>;
template class GridFft<double, Kokkos::Cuda>;

}  // namespace fringekit::detail
