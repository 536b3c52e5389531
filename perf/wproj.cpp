// W-projection of 9.8 million visibilities for an image of 4096 x 4096 pixels: the gridding alone, and all of it.

#include <map>
#include <random>

#include "fringekit/core/math.hpp"
#include "harness.hpp"
#include "validation/errors.hpp"
#include "validation/w_projection_on_device.hpp"
#include "workloads.hpp"
#include "wproj_table.hpp"

namespace fringekit::perf {
namespace {

constexpr Index checked_row_step = 50;
constexpr int checked_pixels = 64;

struct Case {
  std::string prefix;
  std::string name;
  double radius_m;
  double field_deg;
  double oskar_image_error;
  Index size = 4096;
  Index stations = 256;
  Index times = 300;

  SquareField field() const { return {size, field_deg * pi / 180 / static_cast<double>(size)}; }

  /// It grows with the image, so that the samples fill the same share of the grid.
  double frequency_hz() const { return 150e6 * static_cast<double>(size) / 4096; }
};

struct Workload {
  test::Samples samples;
  test::KernelTable table;
  test::Gridded checked_rows;
};

/// Made once, since Google Benchmark calls a case many times.
const Workload& workload_of(const Case& each) {
  static std::map<std::string, Workload> made;
  const auto [place, is_new] = made.try_emplace(each.prefix + each.name);
  Workload& work = place->second;
  if (is_new) {
    work.samples.uvw = imaging_uvw(each.stations, each.radius_m, each.times);
    for (double& value : work.samples.uvw) value *= each.frequency_hz() / light_speed_m_per_s;
    work.samples.vis = complex_noise(std::ssize(work.samples.uvw) / 3, 1);
    work.samples.weight.assign(work.samples.vis.size(), 1);
    const SquareField field = each.field();
    work.table = oskar_table(work.samples, field.size, w_grid_size(field), field.pixel_rad);
    work.checked_rows = plain_grid(work.samples, work.table, w_grid_size(field), field.pixel_rad, checked_row_step);
  }
  return work;
}

/// A complex multiply-add for each cell of each sample's kernel.
double multiply_adds(const Workload& work) {
  double count = 0;
  for (std::size_t k = 2; k < work.samples.uvw.size(); k += 3) {
    const std::size_t plane = std::lround(std::sqrt(std::abs(work.samples.uvw[k] * work.table.w_scale)));
    const int side = 2 * work.table.support[std::min(plane, work.table.support.size() - 1)] + 1;
    count += 4 * side * side;
  }
  return count;
}

template <class Real>
void gridding(benchmark::State& state, const Case& each) {
  const Exec exec;
  const Workload& work = workload_of(each);
  const WGridShape shape{w_grid_size(each.field()), each.field().pixel_rad};
  const test::DeviceSamples<Real, Exec> in(work.samples);
  const Grid<Real, Exec> grid("grid", shape.size, shape.size);
  WGridder<Real, Exec> gridder(exec, test::kernels_of<Real, Exec>(work.table), shape);

  gridder.add(in.uvw, in.vis, in.weight, grid);
  const bool same_skipped = gridder.take_totals().skipped == work.checked_rows.skipped;
  test::ComplexVector rows;
  for (Index row = 0; row < shape.size; row += checked_row_step) {
    const auto cells =
        test::to_host<std::complex<double>>(Grid<Real, Exec>(grid.data() + row * shape.size, 1, shape.size));
    rows.insert(rows.end(), cells.begin(), cells.end());
  }

  time_fenced(state, exec, [&] { gridder.add(in.uvw, in.vis, in.weight, grid); });
  report_multiply_adds<Real>(state, multiply_adds(work));
  report_work(state, "copy", static_cast<double>(in.vis.size() * (3 * sizeof(double) + 3 * sizeof(Real))));
  state.counters["planes"] = static_cast<double>(work.table.support.size());
  state.counters["widest_support"] = work.table.support.back();
  report_error(state, same_skipped ? test::relative_l2_error(rows, work.checked_rows.grid) : 1,
               std::is_same_v<Real, float> ? 1e-4 : 1e-12);
}

double largest_w(const Exec& exec, const Coordinates<Exec>& uvw) {
  double largest = 0;
  Kokkos::parallel_reduce(
      "largest_w", Kokkos::RangePolicy<Exec>(exec, 0, uvw.extent(0)),
      KOKKOS_LAMBDA(Index k, double& most) { most = math::max(most, math::abs(uvw(k, 2))); },
      Kokkos::Max<double>(largest));
  return largest;
}

/// The dirty image at one pixel, by a direct sum in double.
template <class Real>
double exact_pixel(const Exec& exec, const test::DeviceSamples<Real, Exec>& in, double l, double m) {
  const double n_minus_one = std::sqrt(1 - l * l - m * m) - 1;
  double sum = 0;
  Kokkos::parallel_reduce(
      "exact_pixel", Kokkos::RangePolicy<Exec>(exec, 0, in.vis.extent(0)),
      KOKKOS_LAMBDA(Index k, double& part) {
        const auto [sine, cosine] =
            math::sincospi(2 * (in.uvw(k, 0) * l + in.uvw(k, 1) * m + in.uvw(k, 2) * n_minus_one));
        part += in.vis(k).real() * cosine + in.vis(k).imag() * sine;
      },
      sum);
  return sum / static_cast<double>(in.vis.extent(0));
}

/// The kernels and the gridder depend on the data, so making them is timed, allocation and all.
template <class Real>
void imaging(benchmark::State& state, const Case& each) {
  const Exec exec;
  const SquareField field = each.field();
  const test::DeviceSamples<Real, Exec> in(workload_of(each).samples);
  const Array<Real**, Exec> image("image", field.size, field.size);
  WTransform<Real, Exec> transform(exec, field);
  time_fenced(state, exec, [&] {
    const WKernels<Real, Exec> kernels(exec, field, largest_w(exec, in.uvw));
    WGridder<Real, Exec> gridder(exec, kernels, transform.shape());
    gridder.add(in.uvw, in.vis, in.weight, transform.grid());
    transform.to_image(kernels, gridder.take_totals().norm, image);
  });

  std::mt19937 generator(1);
  std::vector<double> got, exact;
  const auto offset = [&](Index pixel) { return static_cast<double>(2 * pixel - field.size) / 2 * field.pixel_rad; };
  for (int k = 0; k < checked_pixels; ++k) {
    const Index y = generator() % field.size, x = generator() % field.size;
    got.push_back(test::to_host<double>(Array<Real*, Exec>(image.data() + y * field.size + x, 1))[0]);
    exact.push_back(exact_pixel(exec, in, -offset(x), offset(y)));
  }
  report_error(state, test::relative_l2_error(got, exact), each.oskar_image_error);
}

template <class Real>
void add_case(const Case& each) {
  const std::string ending = "/" + each.name + "/" + precision_name<Real>();
  const auto samples = static_cast<double>(each.stations * each.stations * each.times) / 2;
  const Cost cost{samples * 2e-7 * sizeof(Real), samples * 200 + static_cast<double>(each.size * each.size) * 60};
  add_benchmark(each.prefix + "wproj" + ending, cost, [each](benchmark::State& state) { gridding<Real>(state, each); });
  add_benchmark(each.prefix + "wproj_image" + ending, cost,
                [each](benchmark::State& state) { imaging<Real>(state, each); });
}

[[maybe_unused]] const bool registered = [] {
  for (const Case& each : {Case{"", "wide", 15e3, 4, 0.16}, Case{"", "narrow", 60e3, 1, 0.12},
                           Case{quick, "wide", 15e3, 4, 0.16, 512, 32, 80}}) {
    add_case<float>(each);
    add_case<double>(each);
  }
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
