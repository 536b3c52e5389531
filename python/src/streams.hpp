#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>

// The seam to a GPU's streams, and to DLPack's names for its devices. Use these within `run`.

namespace fringekit::python {

/// Any array that DLPack can describe.
using Tensor = nanobind::ndarray<nanobind::ro>;

/// The handle of the caller's stream, if it has one.
using Stream = std::optional<std::uintptr_t>;

/// Puts the work that is queued on Kokkos's default instance during its life after the stream's earlier work, and
/// before its later work. With no stream it waits for that work instead. Plans stay on the one instance, so that they
/// can be used from any stream and can outlive it.
class StreamOrder {
 public:
  explicit StreamOrder(Stream stream);
  ~StreamOrder();
  StreamOrder(const StreamOrder&) = delete;
  StreamOrder& operator=(const StreamOrder&) = delete;

 private:
  Stream stream_;
};

/// Whether an array is on the GPU that Kokkos uses, rather than the host. Throws InputError if it is on neither.
bool is_on_device(const char* name, const Tensor& tensor);

}  // namespace fringekit::python
