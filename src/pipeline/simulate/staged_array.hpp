#pragma once

#include <string>
#include <vector>

#include "core/backends.hpp"

namespace fringekit::detail {

/// A flat array that the host fills and the device reads. The host's side must be left alone from `upload` until the
/// instance has been fenced.
template <class T>
class StagedArray {
 public:
  using Exec = Kokkos::DefaultExecutionSpace;

  StagedArray(const Exec& exec, const std::string& label, Index size)
      : host_(size), device_(allocate<T*>(exec, "fringekit::simulate::" + label, size)) {}

  T* host(Index offset = 0) { return host_.data() + offset; }
  const T* device(Index offset = 0) const { return device_.data() + offset; }

  void upload(const Exec& exec) const {
    if (host_.empty()) return;
    Kokkos::deep_copy(exec, device_,
                      Kokkos::View<const T*, Kokkos::LayoutRight, Kokkos::HostSpace>(host_.data(), host_.size()));
  }

  /// Uploads, waits, and frees the host's side.
  void upload_once(const Exec& exec) {
    upload(exec);
    exec.fence();
    host_ = std::vector<T>();
  }

 private:
  std::vector<T> host_;
  Array<T*, Exec> device_;
};

}  // namespace fringekit::detail
