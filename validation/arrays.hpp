#pragma once

// Moves flat host vectors to and from Views.

#include <complex>
#include <stdexcept>
#include <vector>

#include "fringekit/core/views.hpp"

namespace fringekit::test {

/// A new `Array<Data, Exec>` with these extents, holding `values` in C order, each converted to its element type.
template <class Data, class Exec, class Value, class... Extents>
Array<Data, Exec> to_device(const std::vector<Value>& values, Extents... extents) {
  using Element = typename Array<Data, Exec>::value_type;
  Array<Data, Exec> device("test data", static_cast<std::size_t>(extents)...);
  if (device.size() != values.size()) throw std::logic_error("to_device: the extents do not fit the values");
  const auto host = Kokkos::create_mirror_view(device);
  for (std::size_t k = 0; k < values.size(); ++k) {
    if constexpr (std::is_same_v<Value, std::complex<double>>) {
      host.data()[k] = Element(values[k].real(), values[k].imag());
    } else {
      host.data()[k] = static_cast<Element>(values[k]);
    }
  }
  Kokkos::deep_copy(device, host);
  return device;
}

/// The elements of a dense View in C order, each converted to `Value`, after all queued work.
template <class Value, class View>
std::vector<Value> to_host(const View& view) {
  Kokkos::fence();
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, view);
  std::vector<Value> values(view.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    if constexpr (std::is_same_v<Value, std::complex<double>>) {
      values[k] = Value(host.data()[k].real(), host.data()[k].imag());
    } else {
      values[k] = static_cast<Value>(host.data()[k]);
    }
  }
  return values;
}

}  // namespace fringekit::test
