#include "fringekit/predict/antennas.hpp"

#include <cmath>

#include "predict/antenna_kernels.hpp"

namespace fringekit {
namespace detail {

/// The sizes of a plan. They follow from its shape alone, and with them the order of every sum.
template <class Real>
struct AntennaLayout {
  explicit AntennaLayout(const PredictorShape& shape)
      : kind(checked(shape, 1).polarised || shape.cube_correlations > 1 ? JonesKind::matrix : JonesKind::scalar),
        elements(kind == JonesKind::matrix ? 4 : 1),
        sums((baseline_count(shape.antennas) + shape.antennas) * elements) {
    // With the correlator's own scratch, which is larger in double, 64 antennas then fit in 32 MiB.
    const Index bytes_per_antenna = (std::is_same_v<Real, float> ? 256 : 128) << 10;
    const Index bytes_per_term = (elements + shape.cube_correlations) * Index{sizeof(Complex<Real>)};
    while (chunk * bytes_per_term > bytes_per_antenna || chunk * shape.antennas > INT32_MAX) chunk /= 2;
  }

  JonesKind kind;
  Index elements;  ///< Of a Jones term.
  Index sums;
  Index chunk = 8192;  ///< Sources.
};

template <class Real, class Exec>
struct AntennaPredictorState {
  /// What the channels of one call share.
  struct Call {
    DeviceSky<Real> sky;
    DeviceInstrument<Real> instrument;
    const BeamInterpolator<Real, Exec>* cube;
    Index time;
    const std::int32_t* selection;
    PolarFrame frame;
    Smearing smearing;
  };

  AntennaPredictorState(const Exec& instance, const PredictorShape& planned, const AntennaPredictorOptions& options)
      : exec(instance),
        shape(planned),
        autocorrelations(options.autocorrelations),
        layout(shape),
        correlator(exec, layout.kind, shape.antennas, options.correlator),
        sampler(exec, shape, {layout.chunk, 1, 1}),
        uvw_m(allocate<double**>(exec, "fringekit::AntennaPredictor::uvw", shape.antennas, 3)),
        xyz_m(allocate<double**>(exec, "fringekit::AntennaPredictor::xyz", shape.antennas, 3)),
        rotation(allocate<Complex<Real>*>(exec, "fringekit::AntennaPredictor::rotation", 4 * shape.antennas)),
        lmn(allocate<double**>(exec, "fringekit::AntennaPredictor::lmn", layout.chunk, 3)),
        offset(allocate<double**>(exec, "fringekit::AntennaPredictor::offset", layout.chunk, 3)),
        abc(allocate<double**>(exec, "fringekit::AntennaPredictor::abc", layout.chunk, 3)),
        stokes(allocate<Real**>(exec, "fringekit::AntennaPredictor::stokes", layout.chunk, 4)),
        jones(allocate<Complex<Real>*>(exec, "fringekit::AntennaPredictor::jones",
                                       shape.antennas * layout.chunk * layout.elements)),
        sums(allocate<Complex<Real>*>(exec, "fringekit::AntennaPredictor::sums", layout.sums)) {}

  static Index scratch_bytes(const PredictorShape& shape, const AntennaPredictorOptions& options) {
    const AntennaLayout<Real> layout(shape);
    const Index doubles = 6 * shape.antennas + 9 * layout.chunk;
    const Index complexes = shape.antennas * (4 + layout.chunk * layout.elements) + layout.sums;
    return doubles * Index{sizeof(double)} + (4 * layout.chunk + 2 * complexes) * Index{sizeof(Real)} +
           CubeSampler<Real, Exec>::scratch_bytes(shape, {layout.chunk, 1, 1}) +
           Correlator<Real, Exec>::scratch_bytes(layout.kind, shape.antennas, options.correlator);
  }

  void make_jones(const Call& call, const IndexRun& chunk, Index channel, double frequency_hz) {
    const Index to_clear = chunk.first == 0 ? layout.sums : 0;
    Kokkos::parallel_for(
        "fringekit::AntennaPredictor::gather_sources", Range<Exec>(exec, 0, math::max(chunk.count, to_clear)),
        GatherSources<Real>{call.sky, call.selection, chunk, frequency_hz, call.frame, call.instrument.feed, lmn.data(),
                            offset.data(), abc.data(), stokes.data(), sums.data(), to_clear});
    const Complex<Real>* beam = nullptr;
    if (call.cube != nullptr) {
      beam = sampler.sample(*call.cube, call.sky, call.instrument,
                            {chunk, {call.time, 1}, {channel, 1}, call.selection, nullptr, frequency_hz});
    }
    Kokkos::parallel_for("fringekit::AntennaPredictor::make_jones", Range<Exec>(exec, 0, shape.antennas * chunk.count),
                         MakeJones<Real>{layout.kind, static_cast<std::uint32_t>(chunk.count), shape.antennas,
                                         frequency_hz / light_speed_m_per_s, uvw_m.data(), offset.data(),
                                         rotation.data(), beam, shape.cube_correlations, jones.data()});
  }

  void correlate(const Call& call, Index sources, double frequency_hz) {
    CorrelationGeometry<Exec> geometry;
    geometry.station_uvw_m = uvw_m;
    geometry.station_xyz_m = xyz_m;
    geometry.source_lmn = Coordinates<Exec>(lmn.data(), sources, 3);
    if (call.sky.abc != nullptr) geometry.gaussian_abc = Coordinates<Exec>(abc.data(), sources, 3);
    geometry.inverse_wavelength_per_m = frequency_hz / light_speed_m_per_s;
    geometry.fractional_bandwidth = call.smearing.channel_width_hz / frequency_hz;
    geometry.integration_s = call.smearing.integration_s;
    geometry.declination_rad = std::atan2(call.frame.declination.sin, call.frame.declination.cos);
    geometry.earth_rate_rad_per_s = call.smearing.earth_rate_rad_per_s;

    const Index antennas = shape.antennas;
    const Index baselines = baseline_count(antennas);
    const Stokes<const Real, Exec> fluxes(stokes.data(), sources, 4);
    const auto add = [&](const auto& terms, const auto& totals) {
      if (baselines > 0) correlator.cross_correlate(terms, fluxes, geometry, totals);
      if (autocorrelations) correlator.auto_correlate(terms, fluxes, totals, baselines);
    };
    if (layout.kind == JonesKind::scalar) {
      add(ScalarJones<const Real, Exec>(jones.data(), antennas, sources),
          ScalarVisibilities<Real, Exec>(sums.data(), baselines + antennas));
    } else {
      add(MatrixJones<const Real, Exec>(jones.data(), antennas, sources, 2, 2),
          MatrixVisibilities<Real, Exec>(sums.data(), baselines + antennas, 2, 2));
    }
  }

  Exec exec;
  PredictorShape shape;
  bool autocorrelations;
  AntennaLayout<Real> layout;
  Correlator<Real, Exec> correlator;
  CubeSampler<Real, Exec> sampler;
  Array<double**, Exec> uvw_m;
  Array<double**, Exec> xyz_m;
  Array<Complex<Real>*, Exec> rotation;
  Array<double**, Exec> lmn;
  Array<double**, Exec> offset;
  Array<double**, Exec> abc;
  Array<Real**, Exec> stokes;
  Array<Complex<Real>*, Exec> jones;
  Array<Complex<Real>*, Exec> sums;
};

namespace {

PolarFrame checked_frame(const Smearing& smearing) {
  for (const double width : {smearing.channel_width_hz, smearing.integration_s, smearing.earth_rate_rad_per_s}) {
    if (!(width >= 0 && std::isfinite(width))) {
      throw InputError("snapshot.smearing needs a finite channel width, integration and Earth rate of 0 or more");
    }
  }
  if (smearing.integration_s == 0) return {{0, 1}, {0, 1}};
  const Triple& pole = smearing.pole_uvw;
  const double across = std::hypot(pole[0], pole[1]);
  if (!(across + std::abs(pole[2]) > 0 && std::isfinite(across + pole[2]))) {
    throw InputError("snapshot.smearing.pole_uvw must be finite and not zero");
  }
  return polar_frame(pole);
}

void check_frequencies(std::span<const double> frequency_hz) {
  for (std::size_t channel = 0; channel < frequency_hz.size(); ++channel) {
    if (!(frequency_hz[channel] > 0 && std::isfinite(frequency_hz[channel]))) {
      throw InputError("frequency_hz[" + std::to_string(channel) + "] is " + std::to_string(frequency_hz[channel]) +
                       "; expected a finite frequency above 0");
    }
  }
}

}  // namespace
}  // namespace detail

template <Precision Real, ExecutionSpace Exec>
AntennaPredictor<Real, Exec>::AntennaPredictor(const Exec& exec, const PredictorShape& shape,
                                               const AntennaPredictorOptions& options)
    : state_(std::make_unique<detail::AntennaPredictorState<Real, Exec>>(exec, shape, options)) {}

template <Precision Real, ExecutionSpace Exec>
AntennaPredictor<Real, Exec>::~AntennaPredictor() = default;

template <Precision Real, ExecutionSpace Exec>
AntennaPredictor<Real, Exec>::AntennaPredictor(AntennaPredictor&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
AntennaPredictor<Real, Exec>& AntennaPredictor<Real, Exec>::operator=(AntennaPredictor&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
Index AntennaPredictor<Real, Exec>::scratch_bytes(const PredictorShape& shape, const AntennaPredictorOptions& options) {
  return detail::AntennaPredictorState<Real, Exec>::scratch_bytes(shape, options);
}

template <Precision Real, ExecutionSpace Exec>
void AntennaPredictor<Real, Exec>::predict(const SkyComponents<Real, Exec>& sky,
                                           const Instrument<Real, Exec>& instrument, const Snapshot<Exec>& snapshot,
                                           std::span<const double> frequency_hz,
                                           const RowVisibilities<Real, Exec>& vis) {
  const detail::Region region("fringekit::AntennaPredictor::predict");
  auto& state = *state_;
  const auto rows = static_cast<Index>(snapshot.antenna1.extent(0));
  const auto channels = static_cast<Index>(frequency_hz.size());
  const typename detail::AntennaPredictorState<Real, Exec>::Call call{
      detail::checked_sky(state.shape, sky, instrument.gaussian_beam),
      detail::checked_instrument(state.shape, instrument, channels),
      instrument.beam_cube,
      snapshot.time,
      snapshot.sources ? snapshot.sources->data() : nullptr,
      detail::checked_frame(snapshot.smearing),
      snapshot.smearing};
  detail::check_frequencies(frequency_hz);
  detail::require_shape("snapshot.antenna_uvw_m", snapshot.antenna_uvw_m, {state.shape.antennas, 3});
  detail::require_shape("snapshot.antenna2", snapshot.antenna2, {rows});
  detail::require_shape("vis", vis, {rows, channels, 2, 2});
  if (call.instrument.times > 0 && !detail::in_range(snapshot.time, call.instrument.times)) {
    throw InputError("snapshot.time is " + std::to_string(snapshot.time) + "; the instrument has " +
                     std::to_string(call.instrument.times) + " times");
  }
  const Index sources = snapshot.sources ? static_cast<Index>(snapshot.sources->extent(0)) : call.sky.sources;
  if (rows == 0 || sources == 0) return;

  Kokkos::parallel_for(
      "fringekit::AntennaPredictor::place_antennas", detail::Range<Exec>(state.exec, 0, state.shape.antennas),
      detail::PlaceAntennas<Real>{snapshot.antenna_uvw_m.data(), call.instrument, call.time, call.frame,
                                  state.uvw_m.data(), state.xyz_m.data(), state.rotation.data()});
  for (Index channel = 0; channel < channels; ++channel) {
    for (Index first = 0; first < sources; first += state.layout.chunk) {
      const detail::IndexRun chunk{first, math::min(state.layout.chunk, sources - first)};
      state.make_jones(call, chunk, channel, frequency_hz[channel]);
      state.correlate(call, chunk.count, frequency_hz[channel]);
    }
    Kokkos::parallel_for(
        "fringekit::AntennaPredictor::finish_rows", detail::Range<Exec>(state.exec, 0, rows),
        detail::FinishRows<Real>{state.layout.kind, state.autocorrelations, call.instrument, call.time, channel,
                                 snapshot.antenna1.data(), snapshot.antenna2.data(), state.sums.data(), vis.data()});
  }
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class AntennaPredictor<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
