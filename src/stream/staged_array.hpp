#pragma once

#include <string>
#include <vector>

#include "core/backends.hpp"
#include "core/placed.hpp"
#include "fringekit/astro/axes.hpp"

namespace fringekit::detail {

inline Triple to_triple(const Vector3& vector) { return {{vector[0], vector[1], vector[2]}}; }

inline Triad to_triad(const Axes& axes) { return {to_triple(axes.x), to_triple(axes.y), to_triple(axes.z)}; }

/// A flat array that the host fills and the device reads. The host's side must be left alone from `upload` until the
/// instance has been fenced.
template <class T>
class StagedArray {
 public:
  using Exec = Kokkos::DefaultExecutionSpace;

  StagedArray() = default;
  StagedArray(const Exec& exec, const std::string& label, Index size)
      : host_(size), device_(allocate<T*>(exec, "fringekit::simulate::" + label, size)) {}

  /// Uploads `values` once.
  StagedArray(const Exec& exec, const std::string& label, std::vector<T> values)
      : host_(std::move(values)), device_(allocate<T*>(exec, "fringekit::simulate::" + label, host_.size())) {
    upload_once(exec);
  }

  /// Null if the array is empty.
  const T* device_or_null(Index offset = 0) const { return device_.size() > 0 ? device(offset) : nullptr; }

  T* host(Index offset = 0) { return host_.data() + offset; }
  const T* host(Index offset = 0) const { return host_.data() + offset; }
  const T* device(Index offset = 0) const { return device_.data() + offset; }

  void upload(const Exec& exec) const {
    if (host_.empty()) return;
    Kokkos::deep_copy(exec, device_, host_view(host_.data(), std::ssize(host_)));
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
