// Random states are seeded once, and then drawn from inside a kernel of your own.
// Here each thread dithers and quantises a signal that is weaker than one level, and which survives in the mean.

#include <cmath>
#include <cstdio>
#include <fringekit/kernels.hpp>

namespace fk = fringekit;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Kokkos::DefaultExecutionSpace exec;
  constexpr int threads = 1024;
  constexpr int draws = 256;

  const fk::RandomStates<> states("states", threads);
  fk::seed_random_states(exec, {.seed = 42}, states);

  int sum = 0;
  Kokkos::parallel_reduce(
      "quantise", Kokkos::RangePolicy<>(exec, 0, threads),
      KOKKOS_LAMBDA(int thread, int& levels) {
        fk::RandomState state = states(thread);
        for (int draw = 0; draw < draws; ++draw) {
          levels += fk::quantise<4>(fk::Complex<float>(0.3F, 0), state).level.real;
        }
        states(thread) = state;
      },
      sum);

  const double mean = static_cast<double>(sum) / (threads * draws);
  std::printf("the mean level is %.3f; expected 0.3\n", mean);
  return std::abs(mean - 0.3) < 0.005 ? 0 : 1;
}
