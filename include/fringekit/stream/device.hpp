#pragma once

// What a program that has Kokkos needs to keep whole runs on its own instance and in device memory.

#include <complex>
#include <cstdint>
#include <memory>
#include <utility>

#include "fringekit/core/views.hpp"
#include "fringekit/model/visibility_arrays.hpp"
#include "fringekit/stream/run_options.hpp"

namespace fringekit {

namespace detail {
struct Instance {
  Kokkos::DefaultExecutionSpace exec;
};
}  // namespace detail

/// For `RunOptions::instance`. Destroy the result before Kokkos ends.
inline ExecutionInstance instance_of(const Kokkos::DefaultExecutionSpace& exec) {
  return std::make_shared<detail::Instance>(detail::Instance{exec});
}

/// Owns the Views that `arrays` points into. They start as zeros.
template <Precision Real>
struct DeviceVisibilities {
  DeviceVisibilities(const Kokkos::DefaultExecutionSpace& exec, const VisibilityHeader& header)
      : uvw_m(Kokkos::view_alloc(exec, "fringekit::uvw_m"), header.rows, 3),
        time(Kokkos::view_alloc(exec, "fringekit::time"), header.rows, 2),
        integration_s(Kokkos::view_alloc(exec, "fringekit::integration_s"), header.rows),
        antenna1(Kokkos::view_alloc(exec, "fringekit::antenna1"), header.rows),
        antenna2(Kokkos::view_alloc(exec, "fringekit::antenna2"), header.rows),
        vis(Kokkos::view_alloc(exec, "fringekit::vis"), header.rows, header.frequency_hz.size(),
            header.correlations.size()),
        weight(Kokkos::view_alloc(exec, "fringekit::weight"), vis.extent(0), vis.extent(1), vis.extent(2)),
        flagged(Kokkos::view_alloc(exec, "fringekit::flagged"), vis.extent(0), vis.extent(1), vis.extent(2)),
        arrays{header,
               ArrayLocation::device,
               uvw_m.data(),
               time.data(),
               integration_s.data(),
               antenna1.data(),
               antenna2.data(),
               reinterpret_cast<std::complex<Real>*>(vis.data()),
               weight.data(),
               flagged.data()} {}

  Array<double**> uvw_m;
  Array<double**> time;
  Array<double*> integration_s;
  Array<std::int32_t*> antenna1;
  Array<std::int32_t*> antenna2;
  Array<Complex<Real>***> vis;
  Array<float***> weight;
  Array<std::uint8_t***> flagged;
  VisibilityArrays arrays;
};

}  // namespace fringekit
