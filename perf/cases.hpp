#pragma once

// The list of benchmarks, and what each one reports.

#include <benchmark/benchmark.h>

#include <functional>
#include <ostream>
#include <string>

namespace fringekit::perf {

/// Starts the name of a small case, which suits one core.
inline const std::string quick = "quick/";

/// Rough figures, from which a machine can tell that a case is too large for it.
struct Cost {
  double core_s = 0;  ///< One call, on a core that does 2e10 multiply-adds a second in single precision.
  double bytes = 0;
};

/// Registers `body` under `name`, in real time and milliseconds. If it throws, it fails and so does the program.
void add_benchmark(const std::string& name, const Cost& cost, std::function<void(benchmark::State&)> body);

/// Does the same for a body that gives each iteration's time to `State::SetIterationTime`.
void add_self_timed_benchmark(const std::string& name, const Cost& cost, std::function<void(benchmark::State&)> body);

/// Prints a line for each: its name, then its cost.
void list_benchmarks(std::ostream& out);

/// Records the counter `error`, and fails the benchmark and the program if it is past `limit`.
void report_error(benchmark::State& state, double error, double limit);

bool any_failed();

/// Adds to the least work that one call must do of the kind that `ceiling/<ceiling>` measures.
void report_work(benchmark::State& state, const std::string& ceiling, double amount);

}  // namespace fringekit::perf
