#include "harness.hpp"
#include "validation/beam_problem.hpp"
#include "validation/errors.hpp"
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

constexpr Index times = 8, antennas = 64, channels = 128;

test::BeamProblem make_problem(Index side, Index sources) {
  test::BeamProblem problem{{side, side, 4, -0.05, 0.05, -0.05, 0.05, evenly_spaced(0.856e9, 1.712e9, 32)},
                            times,
                            antennas,
                            complex_noise(side * side * 32 * 4, 1),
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
void run(benchmark::State& state, Index side, Index sources) {
  const test::BeamProblem problem = make_problem(side, sources);
  const Exec exec;
  const test::DeviceBeam<Real, Exec> arrays(problem);
  BeamInterpolator<Real, Exec> plan(exec, problem.axes);
  time_fenced(state, exec, [&] { arrays.interpolate(plan); });
  const auto written = static_cast<double>(arrays.samples.size());
  report_work(state, "fill", written * sizeof(Complex<Real>));
  // Eight cells, each with its real part, imaginary part and modulus.
  report_multiply_adds<Real>(state, written * 8 * 3);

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

template <class Real>
void add(const std::string& prefix, Index side, Index sources) {
  const auto samples = static_cast<double>(sources * times * antennas * channels * 4);
  const auto cells = static_cast<double>(side * side * 32 * 4);
  add_benchmark(prefix + "beam_cube/" + precision_name<Real>(),
                {samples * 1e-8, (samples + 5 * cells) * sizeof(Complex<Real>)},
                [=](benchmark::State& state) { run<Real>(state, side, sources); });
}

const bool registered = [] {
  add<float>("", 257, 1024);
  add<double>("", 257, 1024);
  add<float>(quick, 33, 16);
  add<double>(quick, 33, 16);
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
