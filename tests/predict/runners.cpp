#include "predict/runners.hpp"

#include "fringekit/predict/rows.hpp"
#include "support/backends.hpp"
#include "support/warnings.hpp"
#include "validation/arrays.hpp"

namespace fringekit::test {
namespace {

template <class Exec>
RowIndices<Exec> upload_indices(const std::vector<std::int32_t>& values) {
  return to_device<std::int32_t*, Exec>(values, values.size());
}

/// A prediction's sky and instrument in the memory of `Exec`.
template <class Real, class Exec>
struct Uploaded {
  explicit Uploaded(const Prediction& given) : shape{given.antennas, given.stokes_count() == 4} {
    upload_sky(given);
    upload_beam(given.beam);
    const Index times = given.times;
    const Index antennas = given.antennas;
    const Index channels = given.channels();
    instrument.feed = given.feed;
    if (!given.parallactic_angle_rad.empty()) {
      instrument.parallactic_angle_rad = to_device<double**, Exec>(given.parallactic_angle_rad, times, antennas);
    }
    if (!given.pointing_error.empty()) {
      instrument.pointing_error = to_device<double****, Exec>(given.pointing_error, times, antennas, channels, 2);
    }
    if (!given.antenna_scaling.empty()) {
      instrument.antenna_scaling = to_device<double***, Exec>(given.antenna_scaling, antennas, channels, 2);
    }
    if (!given.gains.empty()) {
      instrument.gains = to_device<Complex<Real>*****, Exec>(given.gains, times, antennas, channels, 2, 2);
    }
  }

  void upload_sky(const Prediction& given) {
    const Index sources = given.sources();
    sky.lmn = to_device<double**, Exec>(given.lmn, sources, 3);
    sky.stokes = to_device<Real**, Exec>(given.stokes, sources, given.stokes_count());
    std::vector<double> abc;
    for (std::size_t at = 0; at < given.shape.size(); at += 3) {
      const Triple coefficients = envelope_coefficients(given.shape[at], given.shape[at + 1], given.shape[at + 2]);
      for (int k = 0; k < 3; ++k) abc.push_back(coefficients[k]);
    }
    if (!abc.empty()) sky.gaussian_abc = to_device<double**, Exec>(abc, sources, 3);
    if (given.spectral_terms.empty()) return;
    sky.spectral_terms = to_device<double***, Exec>(given.spectral_terms, sources, given.term_count(), given.spectra);
    sky.spectral_model = to_device<SpectralModel*, Exec>(given.spectral_model, sources);
    sky.reference_frequency_hz = to_device<double*, Exec>(given.reference_frequency_hz, sources);
  }

  void upload_beam(const Beam& beam) {
    if (const auto* gaussian = std::get_if<GaussianBeam>(&beam)) {
      instrument.gaussian_beam = GaussianPattern{gaussian->fwhm_rad, gaussian->reference_frequency_hz};
    }
    const auto* const table = std::get_if<TabulatedBeam>(&beam);
    if (table == nullptr) return;
    const auto values = to_device<Complex<Real>****, Exec>(table->values, table->l_samples, table->m_samples,
                                                           table->frequency_hz.size(), table->correlations);
    cube = std::make_unique<BeamInterpolator<Real, Exec>>(
        Exec(), BeamCubeAxes{table->l_samples, table->m_samples, table->correlations, table->l_extent[0],
                             table->l_extent[1], table->m_extent[0], table->m_extent[1], table->frequency_hz});
    cube->set_cube(values);
    Kokkos::fence();
    instrument.beam_cube = cube.get();
    shape.cube_correlations = table->correlations;
  }

  PredictorShape shape;
  SkyComponents<Real, Exec> sky;
  std::unique_ptr<BeamInterpolator<Real, Exec>> cube;
  Instrument<Real, Exec> instrument;
};

template <class Real, class Exec>
Samples predict_by_row(const Prediction& given) {
  const Uploaded<Real, Exec> inputs(given);
  const Smearing& smearing = given.smearing;
  std::vector<double> uvw_m;
  std::vector<double> sweep_m;
  for (Index row = 0; row < given.rows(); ++row) {
    const auto uvw = given.uvw_m(row);
    for (int axis = 0; axis < 3; ++axis) {
      const int next = (axis + 1) % 3, last = (axis + 2) % 3;
      uvw_m.push_back(uvw[axis]);
      sweep_m.push_back((smearing.pole_uvw[next] * uvw[last] - smearing.pole_uvw[last] * uvw[next]) *
                        smearing.earth_rate_rad_per_s * smearing.integration_s);
    }
  }
  PredictionRows<Exec> rows{to_device<double**, Exec>(uvw_m, given.rows(), 3), upload_indices<Exec>(given.time),
                            upload_indices<Exec>(given.antenna1), upload_indices<Exec>(given.antenna2)};
  if (smearing.integration_s > 0) rows.sweep_m = to_device<double**, Exec>(sweep_m, given.rows(), 3);
  ChannelTerms<Real, Exec> terms;
  if (smearing.channel_width_hz > 0) {
    terms.width_hz =
        to_device<double*, Exec>(std::vector(given.channels(), smearing.channel_width_hz), given.channels());
  }
  const auto frequency_hz = to_device<double*, Exec>(given.frequency_hz, given.channels());
  const RowVisibilities<Real, Exec> vis("vis", given.rows(), given.channels(), 2, 2);
  RowPredictor<Real, Exec> predictor(Exec(), inputs.shape);
  predictor.predict(inputs.sky, inputs.instrument, rows, frequency_hz, vis, terms);
  return to_host<std::complex<double>>(vis);
}

template <class Real, class Exec>
Samples predict_by_antenna(const Prediction& given, CorrelatorAlgorithm algorithm) {
  const Uploaded<Real, Exec> inputs(given);
  AntennaPredictor<Real, Exec> predictor(Exec(), inputs.shape, {true, {algorithm}});

  // gemm applies to points alone, so it gets them in a call of their own; for the rest it falls back, and warns.
  const CapturedWarnings fallbacks;
  SkyComponents<Real, Exec> without_shapes = inputs.sky;
  without_shapes.gaussian_abc = {};
  std::vector<std::int32_t> points;
  std::vector<std::int32_t> gaussians;
  for (std::int32_t source = 0; source < given.sources(); ++source) {
    (given.shape.empty() || given.shape[3 * source] == 0 ? points : gaussians).push_back(source);
  }
  const auto point_list = upload_indices<Exec>(points);
  const auto gaussian_list = upload_indices<Exec>(gaussians);

  const auto antenna_uvw_m = to_device<double*, Exec>(given.antenna_uvw_m, given.antenna_uvw_m.size());
  const Index row_size = 4 * given.channels();
  Samples result(given.rows() * row_size);
  for (Index time = 0; time < given.times; ++time) {
    std::vector<Index> rows;
    std::vector<std::int32_t> antenna1;
    std::vector<std::int32_t> antenna2;
    for (Index row = 0; row < given.rows(); ++row) {
      if (given.time[row] != time) continue;
      rows.push_back(row);
      antenna1.push_back(given.antenna1[row]);
      antenna2.push_back(given.antenna2[row]);
    }
    Snapshot<Exec> snapshot;
    snapshot.time = time;
    snapshot.antenna_uvw_m = Coordinates<Exec>(antenna_uvw_m.data() + 3 * time * given.antennas, given.antennas, 3);
    snapshot.antenna1 = upload_indices<Exec>(antenna1);
    snapshot.antenna2 = upload_indices<Exec>(antenna2);
    snapshot.smearing = given.smearing;
    const RowVisibilities<Real, Exec> vis("vis", rows.size(), given.channels(), 2, 2);
    if (algorithm == CorrelatorAlgorithm::gemm) {
      snapshot.sources = point_list;
      predictor.predict(without_shapes, inputs.instrument, snapshot, given.frequency_hz, vis);
      snapshot.sources = gaussian_list;
    }
    predictor.predict(inputs.sky, inputs.instrument, snapshot, given.frequency_hz, vis);
    const Samples part = to_host<std::complex<double>>(vis);
    for (Index k = 0; k < std::ssize(part); ++k) result[rows[k / row_size] * row_size + k % row_size] = part[k];
  }
  return result;
}

template <class Real, class Exec>
void add_runners(std::vector<Runner>& all) {
  const std::string backend = Backend<Real, Exec>::name();
  constexpr bool single = std::is_same_v<Real, float>;
  all.push_back({backend + " by row", single, false, predict_by_row<Real, Exec>});
  const auto add = [&](const char* name, CorrelatorAlgorithm algorithm) {
    all.push_back({backend + " by antenna, " + name, single, true,
                   [algorithm](const Prediction& given) { return predict_by_antenna<Real, Exec>(given, algorithm); }});
  };
  add("warp", CorrelatorAlgorithm::warp);
  add("tiled", CorrelatorAlgorithm::tiled);
  if (has_gemm_correlator()) add("gemm", CorrelatorAlgorithm::gemm);
}

}  // namespace

std::vector<Runner> runners() {
  std::vector<Runner> all;
#define FRINGEKIT_ADD_RUNNERS(Real, Exec) add_runners<Real, Exec>(all);
  FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_ADD_RUNNERS)
  return all;
}

}  // namespace fringekit::test
