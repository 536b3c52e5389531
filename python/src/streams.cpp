#include "streams.hpp"

#include <string>

#include "core/device.hpp"

// HIP has CUDA's calls under other names.
#if defined(KOKKOS_ENABLE_CUDA)
#define FRINGEKIT_GPU(name) cuda##name
#elif defined(KOKKOS_ENABLE_HIP)
#define FRINGEKIT_GPU(name) hip##name
#endif

namespace fringekit::python {
namespace {

namespace device = nanobind::device;

#ifdef FRINGEKIT_GPU

/// The GPU's number, if the array is on one of this build's kind.
std::optional<int> gpu_of(const Tensor& tensor) {
  const int type = tensor.device_type();
#ifdef KOKKOS_ENABLE_CUDA
  const bool fits = type == device::cuda::value || type == device::cuda_managed::value;
#else
  const bool fits = type == device::rocm::value;
#endif
  return fits ? std::optional(tensor.device_id()) : std::nullopt;
}

int own_gpu() { return detail::DeviceExec().FRINGEKIT_GPU(_device)(); }

/// Has the library's stream wait for the caller's, or the other way round.
FRINGEKIT_GPU(Error_t) order_streams(std::uintptr_t handle, bool caller_first) {
  using Handle = FRINGEKIT_GPU(Stream_t);
  // A wait is for the event as it was recorded then, so one event serves every call.
  static FRINGEKIT_GPU(Event_t) event = nullptr;
  const Handle callers = reinterpret_cast<Handle>(handle), own = detail::DeviceExec().FRINGEKIT_GPU(_stream)();
  auto result = FRINGEKIT_GPU(SetDevice)(own_gpu());
  if (result == FRINGEKIT_GPU(Success) && event == nullptr) {
    result = FRINGEKIT_GPU(EventCreateWithFlags)(&event, FRINGEKIT_GPU(EventDisableTiming));
  }
  if (result == FRINGEKIT_GPU(Success)) result = FRINGEKIT_GPU(EventRecord)(event, caller_first ? callers : own);
  return result == FRINGEKIT_GPU(Success) ? FRINGEKIT_GPU(StreamWaitEvent)(caller_first ? own : callers, event, 0)
                                          : result;
}

#endif

}  // namespace

StreamOrder::StreamOrder(Stream stream) : stream_(stream) {
#ifdef FRINGEKIT_GPU
  if (stream_) detail::check_device(order_streams(*stream_, true), "waiting for the caller's stream");
#endif
}

StreamOrder::~StreamOrder() {
#ifdef FRINGEKIT_GPU
  if (stream_ && order_streams(*stream_, false) == FRINGEKIT_GPU(Success)) return;
#endif
  Kokkos::DefaultExecutionSpace().fence();
}

bool is_on_device(const char* name, const Tensor& tensor) {
  const int type = tensor.device_type();
  if (type == device::cpu::value || type == device::cuda_host::value || type == device::rocm_host::value) return false;
#ifdef FRINGEKIT_GPU
  if (const std::optional<int> gpu = gpu_of(tensor)) {
    if (*gpu == own_gpu()) return true;
    throw InputError(std::string(name) + " is on GPU " + std::to_string(*gpu) + "; expected GPU " +
                     std::to_string(own_gpu()) + ", which KOKKOS_DEVICE_ID chooses before fringekit's first use");
  }
#endif
  throw InputError(std::string(name) + " is on a GPU that this build of fringekit, which computes with " +
                   Kokkos::DefaultExecutionSpace::name() + ", cannot read; expected an array on the host");
}

}  // namespace fringekit::python
