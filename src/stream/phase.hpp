#pragma once

#include "fringekit/core/detail/checks.hpp"
#include "fringekit/stream/run_options.hpp"

namespace fringekit::detail {

/// Adds the time that it lives to a total.
class Timer {
 public:
  explicit Timer(double& total_s) : total_s_(total_s) {}
  ~Timer() { total_s_ += watch_.seconds(); }
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

 private:
  double& total_s_;
  Stopwatch watch_;
};

/// A Timer that is also a region for Kokkos's profiling tools, which follow only the thread that launches the kernels.
class Phase {
 public:
  Phase(const char* name, double& total_s) : region_(name), timer_(total_s) {}

 private:
  Region region_;
  Timer timer_;
};

}  // namespace fringekit::detail
