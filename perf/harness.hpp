#pragma once

#include <Kokkos_Core.hpp>
#include <string>
#include <type_traits>

#include "cases.hpp"
#include "core/backends.hpp"
#include "core/mma.hpp"

namespace fringekit::perf {

using Exec = Kokkos::DefaultExecutionSpace;

inline constexpr bool on_host = detail::is_host<Exec>;

inline constexpr bool has_special_functions = detail::device_has_exp2;

template <class Real>
std::string precision_name() {
  return std::is_same_v<Real, float> ? "f32" : "f64";
}

/// Times `call` to the end of the work that it queues on `exec`, after one call that loads the kernels.
template <class Call>
void time_fenced(benchmark::State& state, const Exec& exec, const Call& call) {
  call();
  exec.fence();
  for ([[maybe_unused]] auto iteration : state) {
    call();
    exec.fence();
  }
}

template <class Real>
void report_multiply_adds(benchmark::State& state, double count) {
  report_work(state, "multiply_add/" + precision_name<Real>(), count);
}

/// Multiply-adds that the kernels give to tensor cores where there are any.
template <class Real>
void report_matrix_products(benchmark::State& state, double count) {
  report_work(state, (detail::has_tensor_cores<Exec> ? "tensor/" : "multiply_add/") + precision_name<Real>(), count);
}

/// Sines, cosines and powers of 2. Without a unit of their own, each is a polynomial of this many terms at least.
template <class Real>
void report_special_functions(benchmark::State& state, double count) {
  if (has_special_functions && std::is_same_v<Real, float>) return report_work(state, "special", count);
  report_multiply_adds<Real>(state, (std::is_same_v<Real, float> ? 5 : 8) * count);
}

}  // namespace fringekit::perf
