// The most that the machine can do of each kind of work, in code that is compiled as the kernels are. Each case reports
// the counter `rate`, and checks that the work was done.

#include <chrono>

#include "core/group_mma.hpp"
#include "core/teams.hpp"
#include "harness.hpp"
#include "validation/arrays.hpp"

namespace fringekit::perf {
namespace {

using Range = detail::Range<Exec>;

/// A ceiling is the rate of the fastest call, since whatever else runs on the machine can only slow one down.
template <class Call>
void report_best_rate(benchmark::State& state, double amount, const Call& call) {
  double best_s = 1e30;
  time_fenced(state, Exec(), [&] {
    const auto start = std::chrono::steady_clock::now();
    call();
    Exec().fence();
    best_s = std::min(best_s, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  });
  state.counters["rate"] = amount / best_s;
}

template <class T>
T last_of(const Array<T*, Exec>& values) {
  return test::to_host<T>(Array<T*, Exec>(values.data() + values.size() - 1, 1))[0];
}

using Cell = detail::Packed<float, 4>;

/// Far more than the caches hold.
Index cell_count() { return (on_host ? std::clamp<Index>(Exec().concurrency() / 4, 1, 8) : 8) << 23; }

void fill(const Array<Cell*, Exec>& cells) {
  Kokkos::parallel_for(
      "fill", Range(0, cells.size()), KOKKOS_LAMBDA(Index k) {
        cells(k) = {{1, 2, 3, 4}};
      });
}

void copy(const Array<Cell*, Exec>& to, const Array<Cell*, Exec>& from) {
  Kokkos::parallel_for(
      "copy", Range(0, to.size()), KOKKOS_LAMBDA(Index k) { to(k) = from(k); });
}

void time_fill(benchmark::State& state) {
  const Array<Cell*, Exec> cells("cells", cell_count());
  report_best_rate(state, static_cast<double>(cells.size() * sizeof(Cell)), [&] { fill(cells); });
  report_error(state, std::abs(last_of(cells).at[3] - 4), 0);
}

/// Counts the bytes read and those written.
void time_copy(benchmark::State& state) {
  const Array<Cell*, Exec> from("from", cell_count()), to("to", cell_count());
  fill(from);
  report_best_rate(state, static_cast<double>(2 * to.size() * sizeof(Cell)), [&] { copy(to, from); });
  report_error(state, std::abs(last_of(to).at[3] - 4), 0);
}

#ifdef FRINGEKIT_HAS_DEVICE
template <class Real>
using Lanes = Real;
#else
template <class Real>
using Lanes [[gnu::vector_size(__BIGGEST_ALIGNMENT__)]] = Real;
#endif

// A thread runs independent chains, enough to hide an instruction's latency and few enough for 16 registers. Their
// operands are members, so that the compiler cannot know the result.
constexpr int chains = 14;
constexpr int steps = 4096;

template <class Real>
struct MultiplyAdds {
  static constexpr int lanes = sizeof(Lanes<Real>) / sizeof(Real);
  static constexpr double work = chains * lanes;
  static constexpr double expected = steps + (chains - 1) / 2.0;
  Real factor = 1;
  Real addend = 1;

  KOKKOS_INLINE_FUNCTION double operator()() const {
    const Lanes<Real> zero{}, factors = zero + factor, addends = zero + addend;
    Lanes<Real> x[chains];
    for (int k = 0; k < chains; ++k) x[k] = addends * static_cast<Real>(k);
    FRINGEKIT_UNROLL_BY_8
    for (int step = 0; step < steps; ++step) {
      detail::repeat(std::make_integer_sequence<int, chains>(), [&](int k) { x[k] = x[k] * factors + addends; });
    }
    Lanes<Real> sum = zero;
    for (const Lanes<Real>& each : x) sum += each;
    double total = 0;
    for (const Real each : detail::bits_as<detail::Packed<Real, lanes>>(sum).at) total += each;
    return total / work;
  }
};

/// Each chain settles where x = 2^-x.
struct SpecialFunctions {
  static constexpr double work = chains;
  static constexpr double expected = 0.641185744505;
  float start = 1;

  KOKKOS_INLINE_FUNCTION double operator()() const {
    float x[chains];
    for (int k = 0; k < chains; ++k) x[k] = start * static_cast<float>(k);
    FRINGEKIT_UNROLL_BY_8
    for (int step = 0; step < steps; ++step) {
      detail::repeat(std::make_integer_sequence<int, chains>(), [&](int k) { x[k] = detail::native_exp2(-x[k]); });
    }
    double total = 0;
    for (const float each : x) total += each;
    return total / work;
  }
};

#ifdef FRINGEKIT_TENSOR_CORES
/// The quickest of the kernels' products, at full accuracy. A block of 16 x 8 x 8 is 32 multiply-adds for each lane.
template <class Real>
struct TensorProducts {
  static constexpr int threads = 128, resident = 2;
  static constexpr int blocks = 16;
  static constexpr double expected = 8 * steps + (blocks - 1) / 2.0;
  using Scratch = detail::GroupColumns[blocks];

  double* results;
  Real one = 1;

  FRINGEKIT_MMA_FUNCTION void operator()(const detail::BlockTeam& team, Scratch& columns) const {
    using Part = detail::MmaOperand<Real>;
    const detail::MmaOperands<Real, 2> left{{Part::left(one), Part::left(one)}};
    const detail::MmaOperands<Real, 2> right{{Part::right(one), Part::right(one)}};
    Real sums[blocks][4];
    for (int k = 0; k < 4 * blocks; ++k) sums[k / 4][k % 4] = one * static_cast<Real>(k / 4);
    if constexpr (detail::has_group_products && std::is_same_v<Real, float>) {
      for (int k = team.team_rank(); k < 32 * blocks; k += threads) columns[k / 32].put(k % 32, right);
      detail::publish_to_matrix_units();
      team.team_barrier();
      for (int step = 0; step < steps; step += 8) {
        detail::begin_group_products();
        for (int k = 0; k < 8; ++k) detail::start_group_product(sums, left, left, columns[0], sizeof(columns[0]));
        detail::end_group_products();
        detail::await_group_products<0>(sums);
      }
    } else {
      FRINGEKIT_UNROLL_BY_8
      for (int step = 0; step < steps; ++step) {
        FRINGEKIT_UNROLL
        for (int k = 0; k < blocks; ++k) detail::add_mma(sums[k], left, left, right);
      }
    }
    double total = 0;
    for (int k = 0; k < 4 * blocks; ++k) total += sums[k / 4][k % 4];
    detail::await_previous_kernel();
    results[team.league_rank() * threads + team.team_rank()] = total / (4 * blocks);
  }
};

template <class Real>
void time_tensor_products(benchmark::State& state) {
  using Kernel = TensorProducts<Real>;
  const int teams = 24 * detail::multiprocessors(Exec());
  const Array<double*, Exec> results("results", teams * Kernel::threads);
  report_best_rate(state, 32.0 * Kernel::blocks * steps * static_cast<double>(results.size()),
                   [&] { detail::launch_early("products", Exec(), teams, Kernel{results.data()}); });
  report_error(state, std::abs(last_of(results) / Kernel::expected - 1), 1e-6);
}
#endif

template <class Loop>
void run_loops(const Array<double*, Exec>& results, const Loop& loop) {
  Kokkos::parallel_for(
      "arithmetic", Range(0, results.size()), KOKKOS_LAMBDA(Index k) {
        // Or a CPU would run the loop once for all of its items.
        Loop own = loop;
#ifndef FRINGEKIT_DEVICE_CODE
        asm volatile("" : "+m"(own));
#endif
        results(k) = own();
      });
}

template <class Loop>
void time_arithmetic(benchmark::State& state) {
  const Array<double*, Exec> results("results", Index{Exec().concurrency()} * (on_host ? 256 : 4));
  report_best_rate(state, Loop::work * steps * static_cast<double>(results.size()),
                   [&] { run_loops(results, Loop()); });
  report_error(state, std::abs(last_of(results) / Loop::expected - 1), 1e-6);
}

[[maybe_unused]] const bool registered = [] {
  add_benchmark("ceiling/multiply_add/f32", {}, time_arithmetic<MultiplyAdds<float>>);
  add_benchmark("ceiling/multiply_add/f64", {}, time_arithmetic<MultiplyAdds<double>>);
  if (has_special_functions) add_benchmark("ceiling/special", {}, time_arithmetic<SpecialFunctions>);
#ifdef FRINGEKIT_TENSOR_CORES
  add_benchmark("ceiling/tensor/f32", {}, time_tensor_products<float>);
  add_benchmark("ceiling/tensor/f64", {}, time_tensor_products<double>);
#endif
  add_benchmark("ceiling/copy", {}, time_copy);
  add_benchmark("ceiling/fill", {}, time_fill);
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
