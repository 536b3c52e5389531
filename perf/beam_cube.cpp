#include "beam/problem.hpp"
#include "harness.hpp"
#include "support/errors.hpp"
#include "workloads.hpp"

namespace fringekit::perf {
namespace {

std::vector<double> evenly_spaced(double first, double last, Index count) {
  std::vector<double> values;
  values.reserve(count);
  for (Index k = 0; k < count; ++k) {
    values.push_back(first + (last - first) * static_cast<double>(k) / static_cast<double>(count - 1));
  }
  return values;
}

std::vector<double> scattered_pairs(Index pairs, double mean, double deviation, std::uint64_t seed) {
  std::vector<double> values;
  for (const auto noise : complex_noise(pairs, seed)) {
    values.insert(values.end(), {mean + deviation * noise.real(), mean + deviation * noise.imag()});
  }
  return values;
}

test::BeamProblem make_problem() {
  constexpr Index sources = 1024, times = 8, antennas = 64, channels = 128;
  test::BeamProblem problem{{257, 257, 4, -0.05, 0.05, -0.05, 0.05, evenly_spaced(0.856e9, 1.712e9, 32)},
                            times,
                            antennas,
                            complex_noise(Index{257} * 257 * 32 * 4, 1),
                            {},
                            evenly_spaced(0.9e9, 1.67e9, channels),
                            {},
                            scattered_pairs(times * antennas * channels, 0, 1e-4, 2),
                            scattered_pairs(antennas * channels, 1, 0.01, 3)};
  const auto lmn = disc_sky(sources, 0.04).lmn;
  for (Index k = 0; k < sources; ++k) problem.source_lm.insert(problem.source_lm.end(), {lmn[3 * k], lmn[3 * k + 1]});
  for (const double angle : evenly_spaced(-1, 1, times)) {
    for (Index k = 0; k < antennas; ++k) {
      problem.parallactic_angle_rad.push_back(angle + 1e-3 * static_cast<double>(k * 37 % antennas) / antennas);
    }
  }
  return problem;
}

/// The time includes taking in the cube.
template <class Real>
void run(benchmark::State& state) {
  static const test::BeamProblem problem = make_problem();
  const Exec exec;
  const test::DeviceBeam<Real, Exec> arrays(problem);
  BeamInterpolator<Real, Exec> plan(exec, problem.axes);
  time_fenced(state, exec, [&] { arrays.interpolate(plan); });

  constexpr Index probes = 1000;
  const Index step = static_cast<Index>(arrays.samples.size()) / probes | 1;
  const Complex<Real>* const samples = arrays.samples.data();
  const Array<Complex<Real>*, Exec> got("probes", probes);
  Kokkos::parallel_for(
      "probe", probes, KOKKOS_LAMBDA(Index k) { got(k) = samples[k * step]; });
  std::vector<std::complex<double>> expected;
  expected.reserve(probes);
  for (Index k = 0; k < probes; ++k) expected.push_back(test::direct_beam_sample(problem, k * step));
  report_error(state, test::relative_max_error(test::to_host<std::complex<double>>(got), expected),
               std::is_same_v<Real, float> ? 2e-5 : 1e-12);
}

const bool registered = [] {
  add_benchmark("beam_cube/f32", run<float>);
  add_benchmark("beam_cube/f64", run<double>);
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
