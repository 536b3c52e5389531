#pragma once

#include <string>
#include <vector>

#include "core/backends.hpp"
#include "core/placed.hpp"
#include "fringekit/astro/axes.hpp"

namespace fringekit::detail {

/// The execution space that whole runs use.
using RunExec = Kokkos::DefaultExecutionSpace;

inline Triple to_triple(const Vector3& vector) { return {{vector[0], vector[1], vector[2]}}; }

inline Triad to_triad(const Axes& axes) { return {to_triple(axes.x), to_triple(axes.y), to_triple(axes.z)}; }

/// What the values of some vectors take together.
template <class... Values>
Index bytes_in(const std::vector<Values>&... tables) {
  return static_cast<Index>(((tables.size() * sizeof(Values)) + ...));
}

/// Queues a copy of `count` values to the device.
template <class T>
void copy_to_device(const RunExec& exec, const T* from, Index count, T* to) {
  if (count > 0) Kokkos::deep_copy(exec, Array<T*>(to, count), host_view(from, count));
}

/// Queues a copy of `count` values to the host.
template <class T>
void copy_to_host(const RunExec& exec, const T* from, Index count, T* to) {
  if (count > 0) Kokkos::deep_copy(exec, host_view(to, count), Array<const T*>(from, count));
}

/// A flat array that the host fills and the device reads. The host's side must be left alone from `upload` until the
/// instance has been fenced.
template <class T>
class StagedArray {
 public:
  StagedArray() = default;
  StagedArray(const RunExec& exec, const std::string& label, Index size)
      : host_(size), device_(allocate<T*>(exec, "fringekit::staged::" + label, size)) {}

  /// Uploads `values` once.
  StagedArray(const RunExec& exec, const std::string& label, std::vector<T> values)
      : host_(std::move(values)), device_(allocate<T*>(exec, "fringekit::staged::" + label, host_.size())) {
    upload_once(exec);
  }

  /// Null if the array is empty.
  const T* device_or_null(Index offset = 0) const { return device_.size() > 0 ? device(offset) : nullptr; }

  T* host(Index offset = 0) { return host_.data() + offset; }
  const T* host(Index offset = 0) const { return host_.data() + offset; }
  const T* device(Index offset = 0) const { return device_.data() + offset; }

  /// Copies `count` values from `first` on.
  void upload(const RunExec& exec, Index count, Index first = 0) const {
    copy_to_device(exec, host(first), count, device_.data() + first);
  }
  void upload(const RunExec& exec) const { upload(exec, std::ssize(host_)); }

  /// Uploads, waits, and frees the host's side.
  void upload_once(const RunExec& exec) {
    upload(exec);
    exec.fence();
    host_ = std::vector<T>();
  }

 private:
  std::vector<T> host_;
  Array<T*> device_;
};

}  // namespace fringekit::detail
