#pragma once

#include <benchmark/benchmark.h>

#include <Kokkos_Core.hpp>
#include <sstream>
#include <string>
#include <type_traits>

namespace fringekit::perf {

using Exec = Kokkos::DefaultExecutionSpace;

inline bool any_inaccurate = false;

template <class Real>
std::string precision_name() {
  return std::is_same_v<Real, float> ? "f32" : "f64";
}

/// Registers `body(state)` under `name`, in real time and milliseconds.
template <class Body>
void add_benchmark(const std::string& name, Body body) {
  benchmark::RegisterBenchmark(name.c_str(), body)->UseRealTime()->Unit(benchmark::kMillisecond);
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

/// Records the counter `error`, and fails the benchmark and the program if it is past `limit`.
inline void report_error(benchmark::State& state, double error, double limit) {
  state.counters["error"] = error;
  if (error <= limit) return;
  any_inaccurate = true;
  state.SkipWithError((std::ostringstream() << "error " << error << " is above " << limit).str().c_str());
}

}  // namespace fringekit::perf
