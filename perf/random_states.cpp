#include "validation/random_states.hpp"
#include "harness.hpp"

namespace fringekit::perf {
namespace {

/// The error is the number of wrong states in a sample.
void run(benchmark::State& state, const RandomStreams& streams, Index count) {
  const Exec exec;
  const RandomStates<Exec> states("states", count);
  time_fenced(state, exec, [&] { seed_random_states(exec, streams, states); });
  report_work(state, "fill", static_cast<double>(count * sizeof(RandomState)));
  const Index wrong = test::MatrixJumps().mismatches(streams, test::to_host<RandomState>(states));
  report_error(state, static_cast<double>(wrong), 0);
}

void add(const std::string& name, const RandomStreams& streams, Index count) {
  const auto states = static_cast<double>(count);
  add_benchmark(name, {states * 1e-7, states * 3 * sizeof(RandomState)},
                [=](benchmark::State& state) { run(state, streams, count); });
}

const bool registered = [] {
  for (const auto& [prefix, count] : {std::pair(std::string(), 1 << 22), std::pair(quick, 1 << 18)}) {
    add(prefix + "random_states/plain", {42, 0, 1, 0}, count);
    add(prefix + "random_states/strided", {42, 12345, 64, 1000003}, count);
  }
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
