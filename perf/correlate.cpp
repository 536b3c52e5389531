#include "fringekit/random/xorwow.hpp"
#include "harness.hpp"
#include "validation/correlation_on_device.hpp"
#include "validation/errors.hpp"
#include "workloads.hpp"

namespace fringekit::perf {
namespace {

struct Workload {
  Index order;
  Index stations;
  Index sources;
  bool gaussian;
  double smearing;  // 1 is the usual channel width and integration.

  double terms() const { return static_cast<double>(baseline_count(stations) * sources); }
};

/// Up to 128 stations are dishes at 1.4 GHz, and more an aperture array at 150 MHz.
test::CorrelationProblem make_problem(const Workload& work) {
  const bool dishes = work.stations <= 128;
  const double frequency_hz = dishes ? 1.4e9 : 1.5e8;
  DiscSky sky = disc_sky(work.sources, dishes ? 0.02 : 0.1);
  test::CorrelationProblem problem;
  problem.order = work.order;
  problem.stations = work.stations;
  problem.sources = work.sources;
  problem.stokes = std::move(sky.stokes);
  problem.source_lmn = std::move(sky.lmn);
  if (work.gaussian) problem.gaussian_abc = std::move(sky.gaussian_abc);
  problem.hour_angle_rad = 0.3;
  problem.declination_rad = declination_rad;
  problem.station_xyz_m = spiral_array_xyz(work.stations, dishes ? 4e3 : 35e3);
  problem.station_uvw_m = station_uvw(problem.station_xyz_m, problem.hour_angle_rad);
  problem.inverse_wavelength_per_m = frequency_hz / light_speed_m_per_s;
  problem.fractional_bandwidth = work.smearing * (dishes ? 2e5 : 1e5) / frequency_hz;
  problem.integration_s = work.smearing * 8;
  return problem;
}

template <class Real>
Array<Complex<Real>*, Exec> device_noise(Index count) {
  Array<Complex<Real>*, Exec> noise(Kokkos::view_alloc(Kokkos::WithoutInitializing, "noise"), count);
  const Index run = 256;
  const RandomStates<Exec> states("states", count / run + 1);
  seed_random_states(Exec{}, {1}, states);
  Kokkos::parallel_for(
      "noise", states.size(), KOKKOS_LAMBDA(Index first) {
        RandomState state = states(first);
        for (Index k = first * run; k < math::min(count, (first + 1) * run); ++k)
          noise(k) = draw_normal_pair<Real>(state);
      });
  return noise;
}

template <class View>
std::vector<std::complex<double>> read_row(const View& flat, Index row, Index length) {
  return test::to_host<std::complex<double>>(Kokkos::subview(flat, std::pair(row * length, (row + 1) * length)));
}

/// Against direct sums on baselines spread over the array.
template <class View>
double sampled_error(const test::CorrelationProblem& problem, const View& jones, const View& vis) {
  const Index stations = problem.stations, elements = problem.order * problem.order;
  std::vector<std::complex<double>> got, expected;
  for (Index sample = 0; sample < (problem.sources > 100000 ? 3 : 24); ++sample) {
    const Index one = sample * 7919 % stations, other = (one + 1 + sample * 104729 % (stations - 1)) % stations;
    const Index p = std::min(one, other), q = std::max(one, other);
    const auto sum = read_row(vis, baseline_index(p, q, stations), elements);
    got.insert(got.end(), sum.begin(), sum.end());
    test::append_direct_sum<double>(problem, p, q, read_row(jones, p, problem.sources * elements).data(),
                                    read_row(jones, q, problem.sources * elements).data(), expected);
  }
  return test::relative_l2_error(got, expected);
}

/// For a baseline and a source: the product of Jones terms, its weighting, and the factors that make the weight.
template <class Real>
void report_least_work(benchmark::State& state, const Workload& work) {
  const double terms = work.terms();
  const auto parts = static_cast<double>(2 * work.order * work.order);
  const double products = 2 * parts * static_cast<double>(work.order);
  const bool shaped = work.gaussian || work.smearing != 0;
  state.counters["terms"] = terms;
  report_work(state, "copy", static_cast<double>(work.stations * work.sources) * parts * sizeof(Real));
  if (shaped && work.order == 1) {
    report_multiply_adds<Real>(state, terms * products);
  } else {
    report_matrix_products<Real>(state, terms * products);
  }
  if (shaped) report_multiply_adds<Real>(state, terms * parts);
  if (work.gaussian) {
    report_multiply_adds<Real>(state, terms * 2);
    report_special_functions<Real>(state, terms);
  }
  // Both sincs, at their shortest polynomial.
  if (work.smearing != 0) report_multiply_adds<Real>(state, terms * (std::is_same_v<Real, float> ? 5 : 9));
}

template <class Real>
void run(benchmark::State& state, const Workload& work) {
  const Exec exec;
  const auto problem = make_problem(work);
  const Index elements = work.order * work.order, baselines = baseline_count(work.stations);
  const auto jones = device_noise<Real>(work.stations * work.sources * elements);
  const Array<Complex<Real>*, Exec> vis("vis", baselines * elements);
  const test::DeviceCorrelation<Real, Exec> arrays(problem, jones);
  Correlator<Real, Exec> plan(exec, test::jones_kind(problem), work.stations);
  time_fenced(state, exec, [&] { arrays.cross_correlate(plan, vis); });

  Kokkos::deep_copy(vis, Complex<Real>());
  arrays.cross_correlate(plan, vis);
  report_least_work<Real>(state, work);
  report_error(state, sampled_error(problem, jones, vis), std::is_same_v<Real, float> ? 1e-5 : 1e-12);
}

template <class Real>
void add(const std::string& name, const Workload& work) {
  const auto elements = static_cast<double>(work.order * work.order);
  const double term_s = (elements + (work.gaussian ? 1 : 0) + (work.smearing != 0 ? 2 : 0)) * 1.5e-10 * sizeof(Real);
  const auto values = static_cast<double>(work.stations * (work.sources + 4 * work.stations));
  add_benchmark(name, {work.terms() * term_s, values * elements * sizeof(Complex<Real>)},
                [work](benchmark::State& state) { run<Real>(state, work); });
}

std::string kind_name(Index order) { return order == 1 ? "scalar" : "matrix"; }

std::string sky_name(const Workload& work) {
  return std::string(work.gaussian ? "gaussian" : "point") + (work.smearing != 0 ? "_smeared" : "");
}

template <class Real>
void add_rows(Index order) {
  const std::string kind = "correlate/" + kind_name(order) + "/" + precision_name<Real>() + "/";
  const std::string quick_kind = quick + kind + "64/";
  for (const Index stations : {512, 64}) {
    for (const bool gaussian : {false, true}) {
      for (const double smearing : {0, 1}) {
        const Workload work{order, stations, 16384, gaussian, smearing};
        add<Real>(kind + std::to_string(stations) + "/" + sky_name(work), work);
        if (stations == 64) {
          add<Real>(quick_kind + sky_name(work), {order, 64, 2048, gaussian, smearing});
        }
      }
    }
  }
}

template <class Real>
void add_to_sweep(const std::string& prefix, const std::string& axis, const Workload& work, Index value) {
  add<Real>(prefix + "sweep/" + axis + "/" + kind_name(work.order) + "/" + precision_name<Real>() + "/" +
                sky_name(work) + "/" + std::to_string(value),
            work);
}

void add_quick_sweeps(Index order) {
  for (const Index stations : {5, 27, 64, 65, 197}) {
    add_to_sweep<float>(quick, "stations", {order, stations, 512, true, 1}, stations);
  }
  for (const Index sources : {10, 100, 1000, 4000}) {
    add_to_sweep<float>(quick, "sources", {order, 64, sources, true, 1}, sources);
  }
  for (const Index percent : {10, 100, 1000, 10000}) {
    add_to_sweep<float>(quick, "smearing", {order, 64, 1000, false, static_cast<double>(percent) / 100}, percent);
  }
}

template <class Real>
void add_sweeps(Index order) {
  for (const bool shaped : {false, true}) {
    for (const Index stations :
         {2, 5, 11, 12, 27, 32, 33, 40, 64, 65, 96, 97, 128, 197, 224, 307, 320, 512, 513, 1024, 2048}) {
      add_to_sweep<Real>("", "stations", {order, stations, 16384, shaped, shaped ? 1.0 : 0.0}, stations);
    }
    for (const Index sources : {1, 10, 100, 1000, 9999, 32768, 32769, 100000, 1000000}) {
      add_to_sweep<Real>("", "sources", {order, 197, sources, shaped, shaped ? 1.0 : 0.0}, sources);
    }
  }
  for (const Index percent : {1, 10, 100, 300, 1000, 3000, 10000}) {
    add_to_sweep<Real>("", "smearing", {order, 307, 9999, false, static_cast<double>(percent) / 100}, percent);
  }
}

const bool registered = [] {
  for (const Index order : {1, 2}) {
    add_rows<float>(order);
    add_rows<double>(order);
    add_quick_sweeps(order);
  }
  add_sweeps<float>(1);
  add_sweeps<float>(2);
  add_sweeps<double>(2);
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
