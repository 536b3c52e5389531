#include <cufft.h>

#include <string>
#include <vector>

#include "fringekit/core/launch.hpp"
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

struct Handle {
  cufftHandle handle{};

  Handle() { check(cufftCreate(&handle), "cufftCreate"); }
  ~Handle() { cufftDestroy(handle); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
};

/// Returns the size of the work area.
template <class Real>
std::size_t make_plan(cufftHandle handle, const Kokkos::Cuda& exec, std::vector<long long> extents, Index count) {
  std::size_t work_bytes = 0;
  check(cufftMakePlanMany64(handle, static_cast<int>(extents.size()), extents.data(), nullptr, 1, 0, nullptr, 1, 0,
                            std::is_same_v<Real, float> ? CUFFT_C2C : CUFFT_Z2Z, count, &work_bytes),
        "cufftMakePlanMany64");
  check(cufftSetStream(handle, exec.cuda_stream()), "cufftSetStream");
  return work_bytes;
}

template <class Real>
void run_in_place(cufftHandle handle, Complex<Real>* data, FftSign sign) {
  const int direction = sign == FftSign::minus ? CUFFT_FORWARD : CUFFT_INVERSE;
  if constexpr (std::is_same_v<Real, float>) {
    auto* const cells = reinterpret_cast<cufftComplex*>(data);
    check(cufftExecC2C(handle, cells, cells, direction), "cufftExecC2C");
  } else {
    auto* const cells = reinterpret_cast<cufftDoubleComplex*>(data);
    check(cufftExecZ2Z(handle, cells, cells, direction), "cufftExecZ2Z");
  }
}

}  // namespace

template <class Real, class Exec>
struct GridFft<Real, Exec>::Plan : Handle {};

template <class Real, class Exec>
GridFft<Real, Exec>::GridFft(const Exec& exec, const Grid<Real, Exec>& grid) : exec_(exec), grid_(grid) {
  select_device(exec);
  plan_ = std::make_unique<Plan>();
  make_plan<Real>(plan_->handle, exec, {grid.extent_int(0), grid.extent_int(1)}, 1);
}

template <class Real, class Exec>
GridFft<Real, Exec>::~GridFft() = default;

template <class Real, class Exec>
void GridFft<Real, Exec>::forward() {
  select_device(exec_);
  run_in_place(plan_->handle, grid_.data(), FftSign::minus);
}

template <class Real, class Exec>
struct RowFft<Real, Exec>::Plans {
  Index step = 0;
  Handle by_size[plan_sizes];
  Array<char*, Exec> work;
};

template <class Real, class Exec>
RowFft<Real, Exec>::RowFft(const Exec& exec, const Grid<Real, Exec>& rows, Index step) : exec_(exec), rows_(rows) {
  select_device(exec);
  plans_ = std::make_unique<Plans>();
  plans_->step = step;
  std::size_t work_bytes = 0;
  int sizes = 0;
  for (; sizes < plan_sizes && step << sizes <= rows.extent_int(0); ++sizes) {
    const cufftHandle handle = plans_->by_size[sizes].handle;
    check(cufftSetAutoAllocation(handle, 0), "cufftSetAutoAllocation");
    work_bytes = std::max(work_bytes, make_plan<Real>(handle, exec, {rows.extent_int(1)}, step << sizes));
  }
  plans_->work = allocate<char*>(exec, "fringekit::RowFft::work", work_bytes);
  for (int size = 0; size < sizes && work_bytes > 0; ++size) {
    check(cufftSetWorkArea(plans_->by_size[size].handle, plans_->work.data()), "cufftSetWorkArea");
  }
}

template <class Real, class Exec>
RowFft<Real, Exec>::~RowFft() = default;

template <class Real, class Exec>
void RowFft<Real, Exec>::transform(Index first, Index count, FftSign sign) {
  select_device(exec_);
  count = ceil_div(count, plans_->step) * plans_->step;
  first = std::min(first, rows_.extent_int(0) - count);
  for (int size = plan_sizes - 1; size >= 0; --size) {
    for (const Index rows = plans_->step << size; count >= rows; count -= rows, first += rows) {
      run_in_place(plans_->by_size[size].handle, rows_.data() + first * rows_.extent_int(1), sign);
    }
  }
}

template class GridFft<float, Kokkos::Cuda>;
template class GridFft<double, Kokkos::Cuda>;
template class RowFft<float, Kokkos::Cuda>;
template class RowFft<double, Kokkos::Cuda>;

}  // namespace fringekit::detail
