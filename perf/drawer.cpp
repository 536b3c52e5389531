// From points on the device to their visibilities: the Drawer's sorting and drawing, and then the Gridder's degridding
// into the samples of `degrid/wide`.

#include "fringekit/imaging/drawer.hpp"

#include <Kokkos_Random.hpp>

#include "fringekit/core/math.hpp"
#include "harness.hpp"
#include "validation/arrays.hpp"
#include "validation/errors.hpp"
#include "workloads.hpp"

namespace fringekit::perf {
namespace {

constexpr double tolerance = 1e-4, half_field = 2 * degree;

/// Points anywhere on the field's square, with fluxes from 0 to 1.
void scatter_points(const Array<double**, Exec>& lm, const Array<float**, Exec>& flux) {
  Kokkos::parallel_for(
      "points", detail::Range<Exec>(0, lm.extent(0)), KOKKOS_LAMBDA(Index k) {
        Kokkos::Random_XorShift64<Exec> generator((k + 1) * 0x9E3779B97F4A7C15ULL);
        generator.urand64();
        for (int axis = 0; axis < 2; ++axis) lm(k, axis) = (2 * generator.drand() - 1) * half_field;
        flux(k, 0) = static_cast<float>(generator.drand());
      });
}

/// One sample, term by term in double. Its u, v and w are in wavelengths.
std::complex<double> exact_sample(const Array<double**, Exec>& lm, const Array<float**, Exec>& flux, double u, double v,
                                  double w) {
  Complex<double> total;
  Kokkos::parallel_reduce(
      "exact", detail::Range<Exec>(0, lm.extent(0)),
      KOKKOS_LAMBDA(Index k, Complex<double> & sum) {
        const double l = lm(k, 0), m = lm(k, 1);
        sum += math::phasor<double>(w * (math::sqrt(1 - l * l - m * m) - 1) - u * l - v * m) * double{flux(k, 0)};
      },
      total);
  return {total.real(), total.imag()};
}

void run_case(benchmark::State& state, Index points, Index stations, Index times, double frequency_hz) {
  const Exec exec;
  const std::vector<double> uvw_m = imaging_uvw(stations, 15e3, times);
  const Index rows = std::ssize(uvw_m) / 3;
  const double per_m = frequency_hz / light_speed_m_per_s;
  double fastest = 0;
  for (Index row = 0; row < rows; ++row) {
    const double* const at = &uvw_m[3 * row];
    const double w = per_m * std::abs(at[2]);
    fastest =
        std::max(fastest, per_m * std::max(std::abs(at[0]), std::abs(at[1])) + 1.05 * (half_field * w + std::sqrt(w)));
  }
  const DrawerOptions drawing{tolerance / 2, 16, std::min(points, Index{1} << 24)};
  const double pixel = drawing_band(drawing) / fastest;
  const Index size = 2 * (static_cast<Index>(half_field / pixel) + drawing.taps / 2 + 2);

  const Array<double**, Exec> lm("lm", points, 2);
  const Array<float**, Exec> flux("flux", points, 1);
  scatter_points(lm, flux);
  const Sampling<float, Exec> sampling{test::to_device<double**, Exec>(uvw_m, rows, 3),
                                       test::to_device<double*, Exec>(std::vector{frequency_hz}, 1),
                                       {},
                                       {}};
  const Array<float***, Exec> image("image", 1, size, size);
  const Array<Complex<float>**, Exec> vis("vis", rows, 1);
  Drawer<float, Exec> drawer(exec, {pixel, pixel}, {size, size}, drawing);
  Gridder<float, Exec> gridder(exec, {pixel, pixel}, {size, size}, {tolerance / 2, rows});
  time_fenced(state, exec, [&] {
    Kokkos::deep_copy(exec, image, 0);
    for (Index first = 0; first < points; first += drawing.points) {
      const Index count = std::min(drawing.points, points - first);
      drawer.set_points(Array<const double**, Exec>(lm.data() + 2 * first, count, 2));
      drawer.add(Array<const float**, Exec>(flux.data() + first, count, 1), image);
    }
    gridder.set_sampling(sampling);
    gridder.degrid(Array<const float**, Exec>(image.data(), size, size), vis);
  });
  report_multiply_adds<float>(state, static_cast<double>(points * drawing.taps * drawing.taps));
  state.counters["points"] = static_cast<double>(points);
  state.counters["pixels"] = static_cast<double>(size);

  constexpr Index probes = on_host ? 16 : 100;
  std::vector<std::complex<double>> got, exact;
  for (Index probe = 0; probe < probes; ++probe) {
    const Index row = probe * 1'000'003 % rows;
    got.push_back(test::to_host<std::complex<double>>(ScalarVisibilities<float, Exec>(vis.data() + row, 1))[0]);
    exact.push_back(
        exact_sample(lm, flux, per_m * uvw_m[3 * row], per_m * uvw_m[3 * row + 1], per_m * uvw_m[3 * row + 2]));
  }
  report_error(state, test::relative_l2_error(got, exact), tolerance);
}

void add_case(const std::string& name, Index points, Index stations, Index times, double frequency_hz) {
  const auto count = static_cast<double>(points);
  const double pixels = std::pow(frequency_hz / 4e4, 2);
  add_benchmark(name, {5e-7 * count + 1e-6 * pixels, 60 * count + 100 * pixels},
                [=](benchmark::State& state) { run_case(state, points, stations, times, frequency_hz); });
}

[[maybe_unused]] const bool registered = [] {
  add_case("draw/wide/f32", 100'000'000, 256, 300, 150e6);
  add_case(quick + "draw/wide/f32", 200'000, 32, 40, 10e6);
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
