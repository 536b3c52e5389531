#include "harness.hpp"
#include "random/states.hpp"

namespace fringekit::perf {
namespace {

/// The error is the number of wrong states in a sample.
void run(benchmark::State& state, const RandomStreams& streams) {
  const Exec exec;
  const RandomStates<Exec> states("states", 1 << 22);
  time_fenced(state, exec, [&] { seed_random_states(exec, streams, states); });
  const Index wrong = test::MatrixJumps().mismatches(streams, test::to_host<RandomState>(states));
  report_error(state, static_cast<double>(wrong), 0);
}

const bool registered = [] {
  add_benchmark("random_states/plain", [](benchmark::State& state) { run(state, {42, 0, 1, 0}); });
  add_benchmark("random_states/strided", [](benchmark::State& state) { run(state, {42, 12345, 64, 1000003}); });
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
