#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

namespace fringekit::python {

/// A NumPy array over host memory, which keeps `owner` alive.
template <class T>
nanobind::object host_array(const std::shared_ptr<void>& owner, T* first, const std::vector<std::size_t>& shape) {
  using Owner = std::shared_ptr<void>;
  const nanobind::capsule keeper(new Owner(owner), [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  return nanobind::ndarray<nanobind::numpy, T>(first, shape.size(), shape.data(), keeper).cast();
}

}  // namespace fringekit::python
