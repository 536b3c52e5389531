#pragma once

#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

#include "cli/console.hpp"
#include "fringekit/core/error.hpp"
#include "model/host_limits.hpp"

namespace fringekit::python {

/// Linux grants more memory than it has, and then kills the process that uses it, so a result's size is checked first.
inline void require_host_memory(const char* result, double bytes, const char* advice) {
  const auto spare_bytes = static_cast<double>(detail::spare_memory_bytes());
  if (bytes <= spare_bytes) return;
  throw InputError(fmt::format("{} would take {} of memory, but this machine can spare {}; {}", result,
                               cli::format_bytes(bytes), cli::format_bytes(spare_bytes), advice));
}

/// A NumPy array over host memory, which keeps `owner` alive.
template <class T>
nanobind::object host_array(const std::shared_ptr<void>& owner, T* first, const std::vector<std::size_t>& shape) {
  using Owner = std::shared_ptr<void>;
  const nanobind::capsule keeper(new Owner(owner), [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  return nanobind::ndarray<nanobind::numpy, T>(first, shape.size(), shape.data(), keeper).cast();
}

}  // namespace fringekit::python
