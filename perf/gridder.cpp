// The Gridder in both directions, sorting included: 9.8 million visibilities and 4096 x 4096 pixels, and sweeps from
// there.

#include "fringekit/imaging/gridder.hpp"

#include <Kokkos_Random.hpp>
#include <map>
#include <random>

#include "harness.hpp"
#include "validation/arrays.hpp"
#include "validation/errors.hpp"
#include "workloads.hpp"

namespace fringekit::perf {
namespace {

constexpr int probes = 64;

struct Case {
  double radius_m = 15e3;
  double field_deg = 4;
  double tolerance = 1e-4;
  Index size = 4096;
  Index stations = 256;
  Index times = 300;
  Index channels = 1;       ///< Down from `frequency_hz()`, over a third of it.
  bool dense_core = false;  ///< Every other row is within a wavelength of the origin.

  double pixel() const { return field_deg * pi / 180 / static_cast<double>(size); }

  /// It grows with the image, so that the samples fill the same share of the grid.
  double frequency_hz() const { return 150e6 * static_cast<double>(size) / 4096; }

  double samples() const { return static_cast<double>(stations * (stations - 1) * times * channels) / 2; }
  double pixels() const { return static_cast<double>(size * size); }

  /// The fewest cells of a kernel that gives the tolerance, on each axis.
  double taps() const { return std::ceil(1 - std::log10(tolerance) - 1e-6); }
};

/// Most cases share theirs with the one before, and making it takes longer than they do.
Coordinates<Exec> uvw_of(const Case& each) {
  static std::tuple<double, Index, Index, bool> made_for;
  static Coordinates<Exec> made;
  const std::tuple wanted{each.radius_m, each.stations, each.times, each.dense_core};
  if (made.size() == 0) Kokkos::push_finalize_hook([] { made = {}; });
  if (wanted != std::exchange(made_for, wanted)) {
    std::vector<double> uvw = imaging_uvw(each.stations, each.radius_m, each.times);
    for (std::size_t k = 0; each.dense_core && k < uvw.size(); ++k) uvw[k] *= k / 3 % 2 == 0 ? 1 / each.radius_m : 1;
    made = test::to_device<double**, Exec>(uvw, uvw.size() / 3, 3);
  }
  return made;
}

template <class Real>
Sampling<Real, Exec> sampling_of(const Case& each) {
  std::vector<double> frequencies(each.channels);
  for (Index k = 0; k < each.channels; ++k) {
    frequencies[k] = each.frequency_hz() * (1 - static_cast<double>(k) / static_cast<double>(3 * each.channels));
  }
  return {uvw_of(each), test::to_device<double*, Exec>(frequencies, each.channels), {}, {}};
}

/// Numbers from -1 to 1 that are exact in single precision, and the same in both.
template <class Real>
void fill_with_noise(Real* values, std::size_t count) {
  Kokkos::parallel_for(
      "noise", Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>>(0, count), KOKKOS_LAMBDA(Index k) {
        Kokkos::Random_XorShift64<Exec> generator((k + 1) * 0x9E3779B97F4A7C15ULL);
        generator.urand64();
        values[k] = static_cast<float>(generator.drand(-1, 1));
      });
}

/// Against the direct sum on a lattice of pixels, or for random rows. Its phases are in double; in single precision its
/// terms are good to 1e-7.
template <class Real>
double error_of(const Case& each, bool to_image, const Sampling<Real, Exec>& sampling,
                const Array<Complex<Real>**, Exec>& vis, const Array<Real**, Exec>& image) {
  std::mt19937 generator(1);
  std::vector<std::complex<double>> got, exact;
  const ImageGeometry geometry{each.pixel(), each.pixel()};
  if (to_image) {
    // A coarse image of 8 x 8 pixels that starts in the corner.
    const Index step = each.size / 8 - 1, shift = 4 * step - each.size / 2;
    const double pixel = static_cast<double>(step) * each.pixel(), centre = static_cast<double>(shift) * each.pixel();
    const Array<Real**, Exec> coarse("coarse", 8, 8);
    direct_image(Exec{}, {pixel, pixel, centre, centre}, sampling, vis, coarse);
    for (const double value : test::to_host<double>(coarse)) exact.emplace_back(value);
    for (Index k = 0; k < probes; ++k) {
      Real* const place = image.data() + step * (k / 8 * each.size + k % 8);
      got.emplace_back(test::to_host<double>(Array<Real*, Exec>(place, 1))[0]);
    }
  } else {
    std::vector<double> uvw;
    for (int k = 0; k < probes; ++k) {
      const auto row = static_cast<Index>(generator() % vis.extent(0));
      const auto place = test::to_host<double>(Array<const double*, Exec>(sampling.uvw_m.data() + 3 * row, 3));
      uvw.insert(uvw.end(), place.begin(), place.end());
      got.push_back(
          test::to_host<std::complex<double>>(ScalarVisibilities<Real, Exec>(vis.data() + row * each.channels, 1))[0]);
    }
    const Sampling<Real, Exec> few{test::to_device<double**, Exec>(uvw, probes, 3),
                                   test::to_device<double*, Exec>(std::vector{each.frequency_hz()}, 1),
                                   {},
                                   {}};
    const Array<Complex<Real>**, Exec> sums("sums", probes, 1);
    direct_degrid(Exec{}, geometry, few, image, sums);
    exact = test::to_host<std::complex<double>>(sums);
  }
  return test::relative_l2_error(got, exact);
}

/// What any gridder with a stack of w planes must do, were it to need no oversampling: sum each sample's cube of cells,
/// and transform each plane, which two passes read and write.
template <class Real>
void report_least_work(benchmark::State& state, const Case& each) {
  const std::vector<double> uvw = imaging_uvw(each.stations, each.radius_m, 2);
  double w_m = 0;
  for (std::size_t k = 2; k < uvw.size(); k += 3) w_m = std::max(w_m, std::abs(uvw[k]));
  const double corner_depth = std::pow(each.field_deg * pi / 180, 2) / 4;
  const double cells = each.pixels() * (each.taps() + w_m * each.frequency_hz() / light_speed_m_per_s * corner_depth);
  report_multiply_adds<Real>(state,
                             each.samples() * 2 * std::pow(each.taps(), 3) + cells * 2 * std::log2(each.pixels()));
  report_work(state, "copy", (each.samples() + 4 * cells) * sizeof(Complex<Real>));
}

template <class Real>
void run_case(benchmark::State& state, const std::string& name, const Case& each, bool to_image) {
  const Exec exec;
  const auto sampling = sampling_of<Real>(each);
  const Array<Complex<Real>**, Exec> vis("vis", sampling.uvw_m.extent(0), each.channels);
  const Array<Real**, Exec> image("image", each.size, each.size);
  fill_with_noise(reinterpret_cast<Real*>(vis.data()), 2 * vis.size());
  fill_with_noise(image.data(), image.size());

  const ImageGeometry geometry{each.pixel(), each.pixel()};
  const GridderOptions options{each.tolerance, std::min(static_cast<Index>(vis.size()), Index{1} << 28)};
  Gridder<Real, Exec> gridder(exec, geometry, {each.size, each.size}, options);
  time_fenced(state, exec, [&] {
    gridder.set_sampling(sampling);
    to_image ? gridder.grid(vis, image) : gridder.degrid(image, vis);
  });
  report_least_work<Real>(state, each);
  state.counters["samples"] = static_cast<double>(vis.size());
  state.counters["scratch_bytes"] =
      static_cast<double>(gridder.scratch_bytes(geometry, {each.size, each.size}, options));

  // Google Benchmark calls a case several times, and the direct sums take longer than it does.
  static std::map<std::string, double> errors;
  if (!errors.contains(name)) errors[name] = error_of(each, to_image, sampling, vis, image);
  report_error(state, errors[name], each.tolerance);
}

template <class Real>
void add_both_directions(const std::string& prefix, const std::string& ending, const Case& each) {
  const double plane_s = each.pixels() * 1e-8 * sizeof(Real),
               planes = each.taps() + static_cast<double>(each.size) / 400;
  // Checking an image costs as much as some calls.
  const Cost cost{planes * plane_s + each.samples() * (std::pow(each.taps(), 3) * 1e-9 + 3e-7),
                  (each.pixels() * 12 + each.samples() * 2) * sizeof(Real) + std::min(each.samples(), 0x1p28) * 80};
  for (const bool to_image : {true, false}) {
    const std::string name = std::string(prefix).append(to_image ? "image/" : "degrid/").append(ending);
    add_benchmark(name, cost, [=](benchmark::State& state) { run_case<Real>(state, name, each, to_image); });
  }
}

template <class Real>
void add_cases(double tolerance, int finest_digits) {
  const std::string precision = precision_name<Real>();
  add_both_directions<Real>("", "wide/" + precision, {15e3, 4, tolerance});
  add_both_directions<Real>("", "narrow/" + precision, {60e3, 1, tolerance});
  for (int digits = 2; digits <= finest_digits; digits += digits < 6 ? 1 : 2) {
    add_both_directions<Real>("sweep/", precision + "/digits/" + std::to_string(digits),
                              {15e3, 4, std::max(std::pow(10.0, -digits), finest_tolerance<Real>)});
  }
}

void add_sweeps() {
  for (const Index size : {256, 512, 1000, 2048, 3001, 4096, 6000, 8192, 16384}) {
    add_both_directions<float>("sweep/", "f32/size/" + std::to_string(size), {15e3, 4, 1e-4, size});
  }
  const Index counts[][3] = {{16, 9, 1},   {32, 20, 1},    {64, 50, 1},    {64, 62, 8},
                             {64, 78, 64}, {256, 12, 256}, {256, 30, 1024}};
  for (const auto& [stations, times, channels] : counts) {
    const Index samples = stations * (stations - 1) / 2 * times * channels;
    add_both_directions<float>("sweep/", "f32/samples/" + std::to_string(samples),
                               {15e3, 4, 1e-4, 4096, stations, times, channels});
  }
  add_both_directions<float>("sweep/", "f32/dense_core", {15e3, 4, 1e-4, 4096, 256, 300, 1, true});
}

void add_quick_cases() {
  const auto small = [](double tolerance, Index size, Index times) {
    return Case{15e3, 4, tolerance, size, 32, times};
  };
  const std::string sweep = quick + "sweep/";
  add_both_directions<float>(quick, "wide/f32", small(1e-4, 256, 40));
  add_both_directions<double>(quick, "wide/f64", small(1e-10, 256, 40));
  for (const int digits : {2, 3, 5}) {
    add_both_directions<float>(sweep, "f32/digits/" + std::to_string(digits),
                               small(std::max(std::pow(10.0, -digits), finest_tolerance<float>), 128, 40));
  }
  for (const Index size : {64, 200, 500}) {
    add_both_directions<float>(sweep, "f32/size/" + std::to_string(size), small(1e-4, size, 40));
  }
  for (const Index times : {2, 20, 200}) {
    add_both_directions<float>(sweep, "f32/samples/" + std::to_string(496 * times), small(1e-4, 128, times));
  }
}

[[maybe_unused]] const bool registered = [] {
  add_quick_cases();
  add_cases<float>(1e-4, 5);
  add_cases<double>(1e-10, 12);
  add_sweeps();
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
