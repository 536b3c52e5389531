#include "fringekit/predict/rows.hpp"
#include "harness.hpp"
#include "validation/arrays.hpp"
#include "validation/errors.hpp"
#include "workloads.hpp"

namespace fringekit::perf {
namespace {

constexpr double first_hz = 1.4e9;
constexpr double step_hz = 2e5;
constexpr double spectral_index = -0.7;
constexpr double integration_s = 8;

struct Case {
  bool polarised = false;
  bool gaussians = false;
  bool smeared = false;
  Index rows = 131072;
  Index channels = 256;
  Index sources = 16384;

  double terms() const { return static_cast<double>(rows * channels * sources); }
};

struct Problem {
  explicit Problem(const Case& chosen)
      : size(chosen), sky(disc_sky(size.sources, 0.02)), uvw_m(imaging_uvw(64, 4e3, 66)) {
    uvw_m.resize(3 * size.rows);
    for (Index k = 0; k < size.channels; ++k) frequency_hz.push_back(first_hz + step_hz * static_cast<double>(k));
    const double turn = earth_rate_rad_per_s * integration_s;
    const double north = turn * std::cos(declination_rad), out = turn * std::sin(declination_rad);
    for (const double* uvw = uvw_m.data(); uvw != uvw_m.data() + uvw_m.size(); uvw += 3) {
      sweep_m.insert(sweep_m.end(), {north * uvw[2] - out * uvw[1], out * uvw[0], -north * uvw[0]});
    }
  }

  /// XX and XY, term by term.
  std::array<std::complex<double>, 2> direct_sum(Index row, Index channel) const {
    const auto sinc = [](double turns) { return turns == 0 ? 1 : std::sin(pi * turns) / (pi * turns); };
    const double per_m = frequency_hz[channel] / light_speed_m_per_s;
    const double u = uvw_m[3 * row] * per_m, v = uvw_m[3 * row + 1] * per_m;
    std::array<std::complex<double>, 2> sum{};
    for (Index source = 0; source < size.sources; ++source) {
      const double *lmn = &sky.lmn[3 * source], *abc = &sky.gaussian_abc[3 * source], *flux = &sky.stokes[4 * source];
      const auto along = [&](const double* b) { return b[0] * lmn[0] + b[1] * lmn[1] + b[2] * (lmn[2] - 1); };
      const double path_m = along(&uvw_m[3 * row]);
      auto term = std::polar(std::pow(frequency_hz[channel] / first_hz, spectral_index), 2 * pi * path_m * per_m);
      if (size.gaussians) term *= std::exp(-(abc[0] * u * u + 2 * abc[1] * u * v + abc[2] * v * v));
      if (size.smeared) term *= sinc(path_m * step_hz / light_speed_m_per_s) * sinc(along(&sweep_m[3 * row]) * per_m);
      sum[0] += term * (size.polarised ? flux[0] + flux[1] : flux[0]);
      if (size.polarised) sum[1] += term * std::complex(flux[2], flux[3]);
    }
    return sum;
  }

  Case size;
  DiscSky sky;
  std::vector<double> uvw_m, sweep_m, frequency_hz;
};

template <class Real>
SkyComponents<Real> upload_sky(const Problem& problem) {
  const Index sources = problem.size.sources, parts = problem.size.polarised ? 4 : 1;
  std::vector<double> stokes;
  stokes.reserve(sources * parts);
  for (Index k = 0; k < sources * parts; ++k) stokes.push_back(problem.sky.stokes[k / parts * 4 + k % parts]);
  SkyComponents<Real> sky;
  sky.lmn = test::to_device<double**, Exec>(problem.sky.lmn, sources, 3);
  sky.stokes = test::to_device<Real**, Exec>(stokes, sources, parts);
  if (problem.size.gaussians) sky.gaussian_abc = test::to_device<double**, Exec>(problem.sky.gaussian_abc, sources, 3);
  sky.spectral_terms = test::to_device<double***, Exec>(std::vector(sources, spectral_index), sources, 1, 1);
  sky.spectral_model = test::to_device<SpectralModel*, Exec>(std::vector(sources, SpectralModel::log10), sources);
  sky.reference_frequency_hz = test::to_device<double*, Exec>(std::vector(sources, first_hz), sources);
  return sky;
}

/// The time includes clearing the visibilities and evaluating the spectra.
template <class Real>
void run(benchmark::State& state, const Case& size) {
  const Problem problem(size);
  const Exec exec;
  const SkyComponents<Real> sky = upload_sky<Real>(problem);
  const auto frequency_hz = test::to_device<double*, Exec>(problem.frequency_hz, size.channels);
  PredictionRows<> rows;
  rows.uvw_m = test::to_device<double**, Exec>(problem.uvw_m, size.rows, 3);
  ChannelTerms<Real> terms;
  if (size.smeared) {
    rows.sweep_m = test::to_device<double**, Exec>(problem.sweep_m, size.rows, 3);
    terms.width_hz = test::to_device<double*, Exec>(std::vector(size.channels, step_hz), size.channels);
  }
  const RowVisibilities<Real> vis("vis", size.rows, size.channels, 2, 2);
  RowPredictor<Real> predictor(exec, {0, size.polarised});
  time_fenced(state, exec, [&] {
    Kokkos::deep_copy(exec, vis, Complex<Real>{});
    predictor.predict(sky, {}, rows, frequency_hz, vis, terms);
  });
  // A phase in double, its sine and cosine, the envelope, two sincs, and a complex sum for each Stokes parameter.
  state.counters["terms"] = size.terms();
  report_multiply_adds<double>(state, size.terms());
  report_special_functions<Real>(state, size.terms() * (size.gaussians ? 3 : 2));
  report_multiply_adds<Real>(state, size.terms() * ((size.polarised ? 8 : 2) + (size.gaussians ? 3 : 0) +
                                                    (size.smeared ? (std::is_same_v<Real, float> ? 12 : 18) : 0)));

  constexpr Index probes = 128;
  std::vector<std::complex<double>> got, expected;
  for (Index k = 0; k < probes; ++k) {
    const Index row = k * (size.rows - 1) / (probes - 1), channel = k * 37 % size.channels;
    const Array<Complex<Real>*, Exec> pair(vis.data() + 4 * (row * size.channels + channel), 2);
    for (const auto value : test::to_host<std::complex<double>>(pair)) got.push_back(value);
    for (const auto value : problem.direct_sum(row, channel)) expected.push_back(value);
  }
  report_error(state, test::relative_max_error(got, expected), std::is_same_v<Real, float> ? 1e-5 : 1e-10);
}

template <class Real>
void add(const std::string& name, const Case& size, const std::string& variant = "") {
  const Cost cost{size.terms() * (size.smeared ? 2e-9 : 8e-10) * sizeof(Real),
                  static_cast<double>(size.rows * size.channels) * 4 * sizeof(Complex<Real>)};
  add_benchmark(name + "/" + precision_name<Real>() + variant, cost,
                [size](benchmark::State& state) { run<Real>(state, size); });
}

const bool registered = [] {
  const std::pair<std::string, Case> cases[] = {{"predict/stokes_i", {}},
                                                {"predict/gaussians", {.gaussians = true}},
                                                {"predict/polarised", {.polarised = true}},
                                                {"predict/smeared", {.gaussians = true, .smeared = true}}};
  for (const auto& [name, size] : cases) {
    add<float>(name, size);
    add<double>(name, size);
    const Case small{size.polarised, size.gaussians, size.smeared, 512, 32, 256};
    add<float>(quick + name, small);
    add<double>(quick + name, small);
  }
  add<float>("predict/sweep", {.channels = 1}, "/one_channel");
  add<float>("predict/sweep", {.rows = 1000, .channels = 4001, .sources = 9999}, "/few_rows");
  add<float>("predict/sweep", {.rows = 1024}, "/part");
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
