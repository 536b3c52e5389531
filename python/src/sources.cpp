#include <algorithm>

#include "fringekit/predict/gradient.hpp"
#include "fringekit/predict/rows.hpp"
#include "kernels.hpp"
#include "sky_arrays.hpp"

namespace fringekit::python {
namespace {

struct CompleteDirections {
  Array<const double**> lm;
  Array<double**> lmn;

  KOKKOS_FUNCTION void operator()(Index source) const {
    const double l = lm(source, 0), m = lm(source, 1);
    lmn(source, 0) = l;
    lmn(source, 1) = m;
    lmn(source, 2) = math::sqrt(1 - l * l - m * m);
  }
};

struct FindEnvelopes {
  Array<const double**> shape_rad;
  Array<double**> abc;

  KOKKOS_FUNCTION void operator()(Index source) const {
    const Triple own = envelope_coefficients(shape_rad(source, 0), shape_rad(source, 1), shape_rad(source, 2));
    for (int k = 0; k < 3; ++k) abc(source, k) = own[k];
  }
};

template <class Real>
struct TakeFirstCorrelation {
  const Complex<Real>* matrices;
  Complex<Real>* vis;

  KOKKOS_FUNCTION void operator()(Index sample) const { vis[sample] = matrices[4 * sample]; }
};

/// A run of rows or of sources.
struct Block {
  Index first;
  Index count;

  /// These entries of the first axis. An empty View stays empty.
  template <class View>
  View of(const View& view) const {
    if (view.size() == 0) return view;
    auto* const start = view.data() + first * static_cast<Index>(view.size() / view.extent(0));
    if constexpr (ArrayView<View, Exec, 2>) {
      return View(start, count, view.extent(1));
    } else {
      return View(start, count, view.extent(1), view.extent(2));
    }
  }
};

template <class Body>
void for_each_block(Index total, Index most, const Body& body) {
  for (Index first = 0; first < total; first += most) body(Block{first, std::min(most, total - first)});
}

/// What the prediction and its gradient both take. They go through it in blocks, between which Ctrl-C can stop them.
template <class Real>
struct Problem {
  static constexpr Index block_sources = 1024;

  Problem(Call& call, const Tensor& uvw, const Tensor& frequency, const Tensor& lm, const Tensor& flux,
          const OptionalTensor& shape_rad, bool circular)
      : rows(extent_of("uvw_m", uvw, 0)),
        channels(extent_of("frequency_hz", frequency, 0)),
        sources(extent_of("lm", lm, 0)),
        flux_channels(extent_of("flux_jy", flux, 1) == 1 ? 1 : channels),
        stokes_count(extent_of("flux_jy", flux, 2) == 1 ? 1 : 4),
        uvw_m(call.input<double**>("uvw_m", uvw, rows, 3)),
        frequency_hz(call.input<double*>("frequency_hz", frequency, channels)),
        sky{lmn_of(call, lm, sources), call.input<Real***>("flux_jy", flux, sources, flux_channels, stokes_count),
            gaussian_abc_of(call, shape_rad, sources), circular ? Feed::circular : Feed::linear} {}

  Index block_rows() const {
    constexpr Index samples = detail::is_host<Exec> ? 1 << 17 : 1 << 23;
    return std::min(rows, std::max<Index>(samples / channels, 64));
  }

  Index rows;
  Index channels;
  Index sources;
  Index flux_channels;
  Index stokes_count;
  Coordinates<> uvw_m;
  Frequencies<> frequency_hz;
  FittedSky<Real> sky;
};

template <class Real>
void predict(Call& call, const Problem<Real>& problem, const Tensor& result) {
  const Index channels = problem.channels, stokes_count = problem.stokes_count;
  const auto vis = call.output<Complex<Real>***>("vis", result, problem.rows, channels, stokes_count);
  if (vis.size() == 0) return;

  // A flux for each channel is a factor on a flux of 1.
  Stokes<const Real> stokes(problem.sky.flux_jy.data(), problem.sources, stokes_count);
  Array<const Real***> flux_factor;
  if (problem.flux_channels > 1) {
    const auto ones = call.scratch<Real*>(problem.sources * stokes_count);
    Kokkos::deep_copy(call.exec(), ones, Real{1});
    stokes = Stokes<const Real>(ones.data(), problem.sources, stokes_count);
    flux_factor = problem.sky.flux_jy;
  }

  const bool polarised = stokes_count == 4;
  RowPredictor<Real> predictor(call.exec(), {0, polarised});
  Instrument<Real> instrument;
  instrument.feed = problem.sky.feed;
  const auto scratch = call.scratch<Complex<Real>*>(polarised ? 0 : problem.block_rows() * channels * 4);
  for_each_block(problem.rows, problem.block_rows(), [&](const Block& rows) {
    const RowVisibilities<Real> matrices(polarised ? rows.of(vis).data() : scratch.data(), rows.count, channels, 2, 2);
    call.clear(matrices);
    for_each_block(problem.sources, problem.block_sources, [&](const Block& sources) {
      call.begin_step(rows.count * channels * sources.count);
      predictor.predict(
          {sources.of(problem.sky.lmn), sources.of(stokes), sources.of(problem.sky.gaussian_abc), {}, {}, {}},
          instrument, {rows.of(problem.uvw_m), {}, {}, {}}, problem.frequency_hz, matrices,
          {{}, sources.of(flux_factor)});
    });
    if (polarised) return;
    Kokkos::parallel_for("fringekit::python::take_intensity",
                         detail::Range<Exec>(call.exec(), 0, rows.count * channels),
                         TakeFirstCorrelation<Real>{matrices.data(), rows.of(vis).data()});
  });
  // The predictor's scratch goes with it.
  call.exec().fence();
}

template <class Real>
void take_gradient(Call& call, const Problem<Real>& problem, const Tensor& vis_gradient, const Tensor& lm_result,
                   const Tensor& flux_result) {
  const FittedSky<Real>& sky = problem.sky;
  const auto given =
      call.input<Complex<Real>***>("the gradient", vis_gradient, problem.rows, problem.channels, problem.stokes_count);
  const auto lm_gradient = call.sums<double**>("lm", lm_result, problem.sources, 2);
  const auto flux_gradient =
      call.sums<double***>("flux_jy", flux_result, problem.sources, problem.flux_channels, problem.stokes_count);
  if (given.size() == 0) return;

  SkyGradient<Real> gradient(call.exec());
  for_each_block(problem.rows, problem.block_rows(), [&](const Block& rows) {
    for_each_block(problem.sources, problem.block_sources, [&](const Block& sources) {
      call.begin_step(rows.count * problem.channels * sources.count);
      gradient.add({sources.of(sky.lmn), sources.of(sky.flux_jy), sources.of(sky.gaussian_abc), sky.feed},
                   rows.of(problem.uvw_m), problem.frequency_hz, rows.of(given), sources.of(flux_gradient),
                   sources.of(lm_gradient));
    });
  });
  call.exec().fence();
}

}  // namespace

Coordinates<> lmn_of(Call& call, const Tensor& lm, Index sources) {
  const CompleteDirections kernel{call.input<double**>("lm", lm, sources, 2), call.scratch<double**>(sources, 3)};
  Kokkos::parallel_for("fringekit::python::complete_directions", detail::Range<Exec>(call.exec(), 0, sources), kernel);
  return kernel.lmn;
}

Coordinates<> gaussian_abc_of(Call& call, const OptionalTensor& shape_rad, Index sources) {
  if (!shape_rad) return {};
  const FindEnvelopes kernel{call.input<double**>("shape_rad", shape_rad, sources, 3),
                             call.scratch<double**>(sources, 3)};
  Kokkos::parallel_for("fringekit::python::find_envelopes", detail::Range<Exec>(call.exec(), 0, sources), kernel);
  return kernel.abc;
}

template <class Real>
void bind_sources(nb::module_& kernels) {
  kernels.def("predict", [](Stream stream, const Tensor& uvw_m, const Tensor& frequency_hz, const Tensor& lm,
                            const Tensor& flux_jy, const OptionalTensor& shape_rad, bool circular, const Tensor& vis) {
    run_on_arrays(stream, [&](Call& call) {
      predict(call, Problem<Real>(call, uvw_m, frequency_hz, lm, flux_jy, shape_rad, circular), vis);
    });
  });
  kernels.def("predict_gradient",
              [](Stream stream, const Tensor& uvw_m, const Tensor& frequency_hz, const Tensor& lm,
                 const Tensor& flux_jy, const OptionalTensor& shape_rad, bool circular, const Tensor& vis_gradient,
                 const Tensor& lm_gradient, const Tensor& flux_gradient) {
                run_on_arrays(stream, [&](Call& call) {
                  take_gradient(call, Problem<Real>(call, uvw_m, frequency_hz, lm, flux_jy, shape_rad, circular),
                                vis_gradient, lm_gradient, flux_gradient);
                });
              });
}

template void bind_sources<float>(nb::module_&);
template void bind_sources<double>(nb::module_&);

}  // namespace fringekit::python
