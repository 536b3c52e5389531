#include "fringekit/predict/rows.hpp"

#include "core/device.hpp"
#include "predict/row_kernels.hpp"

namespace fringekit {
namespace detail {

template <class Real, class Exec>
struct RowPredictorState {
  using Sampler = CubeSampler<Real, Exec>;

  /// A cube's Jones terms are kept for every time and antenna of a tile, so its tiles are the smaller.
  static typename Sampler::Capacity tile_of(const PredictorShape& shape) {
    if (checked(shape, shape.cube_correlations > 0 ? 1 : 0).cube_correlations > 0) return {128, 8, 4};
    // A GPU needs many channels in a launch when the rows are few.
    return {1024, 1, is_host<Exec> ? 64 : 1024};
  }

  static Index flux_count(const PredictorShape& shape) {
    const auto most = tile_of(shape);
    return most.sources * most.channels * (shape.polarised || shape.cube_correlations > 0 ? 4 : 1);
  }

  static Index jones_count(const PredictorShape& shape) {
    const auto most = tile_of(shape);
    return shape.cube_correlations > 0 ? most.sources * most.times * shape.antennas * most.channels * 4 : 0;
  }

  static Index scratch_bytes(const PredictorShape& shape) {
    return (flux_count(shape) + 2 * jones_count(shape)) * Index{sizeof(Real)} +
           tile_of(shape).sources * Index{sizeof(RowSource)} + Sampler::scratch_bytes(shape, tile_of(shape));
  }

  RowPredictorState(const Exec& instance, const PredictorShape& planned)
      : exec(instance),
        shape(planned),
        most(tile_of(shape)),
        sampler(exec, shape, most),
        sources(allocate<RowSource*>(exec, "fringekit::RowPredictor::sources", most.sources)),
        fluxes(allocate<Real*>(exec, "fringekit::RowPredictor::fluxes", flux_count(shape))),
        jones(allocate<Complex<Real>*>(exec, "fringekit::RowPredictor::jones", jones_count(shape))) {}

  struct Call {
    DeviceSky<Real> sky;
    DeviceInstrument<Real> instrument;
    const BeamInterpolator<Real, Exec>* cube;
    DeviceRows rows;
    const Real* flux_factor;
    Complex<Real>* vis;
  };

  static constexpr int cube_group = 4;

  void tabulate(const Call& call, const PredictionTile& tile, int parts, int group) const {
    const TabulateSources<Real> kernel{call.sky, tile,  call.flux_factor, call.instrument.channels,
                                       parts,    group, sources.data(),   fluxes.data()};
    Kokkos::parallel_for("fringekit::RowPredictor::tabulate_sources", Range<Exec>(exec, 0, kernel.size()), kernel);
  }

  template <RowSum kind, RowFactors factors, int group>
  void launch(const Call& call, const PredictionTile& tile) const {
    const SumRows<Real, kind, factors, group> kernel{call.instrument, call.rows,    tile,    sources.data(),
                                                     fluxes.data(),   jones.data(), call.vis};
    Kokkos::parallel_for("fringekit::RowPredictor::sum_rows", LargeKernelRange<Exec>(exec, 0, kernel.size()), kernel);
  }

  template <RowSum kind, int group>
  void sum_in_groups(const Call& call, const PredictionTile& tile) const {
    tabulate(call, tile, call.sky.stokes_count, group);
    if (call.rows.sweep_m != nullptr || call.rows.width_hz != nullptr) {
      return launch<kind, RowFactors::smearing, group>(call, tile);
    }
    if (call.sky.abc != nullptr || call.rows.zenith != nullptr) {
      return launch<kind, RowFactors::envelope, group>(call, tile);
    }
    launch<kind, RowFactors::none, group>(call, tile);
  }

  template <RowSum kind>
  void sum_rows(const Call& call, const PredictionTile& tile) const {
    // Two of a CPU's vectors side by side hide the latency of its polynomials.
    if constexpr (is_host<Exec> && is_single<Real>) {
      if (tile.channels.count > 8) return sum_in_groups<kind, 16>(call, tile);
    }
    // What a GPU's registers hold.
    constexpr int group = is_host<Exec> || is_single<Real> ? 8 : 4;
    tile.channels.count <= 2 ? sum_in_groups<kind, 1>(call, tile) : sum_in_groups<kind, group>(call, tile);
  }

  void add_tile(const Call& call, PredictionTile tile) const {
    if (call.cube == nullptr) {
      return call.sky.stokes_count == 1 ? sum_rows<RowSum::intensity>(call, tile)
                                        : sum_rows<RowSum::stokes>(call, tile);
    }

    tabulate(call, tile, 4, cube_group);
    const Index times = math::max<Index>(call.instrument.times, 1);
    for (Index time = 0; time < times; time += most.times) {
      tile.times = {time, math::min(most.times, times - time)};
      const Complex<Real>* const beam = sampler.sample(*call.cube, call.sky, call.instrument, tile);
      Kokkos::parallel_for(
          "fringekit::RowPredictor::turn_beam",
          Range<Exec>(exec, 0, tile.sources.count * tile.times.count * shape.antennas * tile.channels.count),
          TurnBeam<Real>{call.instrument, tile, beam, shape.cube_correlations, jones.data()});
      launch<RowSum::matrix, RowFactors::smearing, cube_group>(call, tile);
    }
  }

  Exec exec;
  PredictorShape shape;
  typename Sampler::Capacity most;
  Sampler sampler;
  Array<RowSource*, Exec> sources;
  Array<Real*, Exec> fluxes;
  Array<Complex<Real>*, Exec> jones;
};

namespace {

template <class Exec>
DeviceRows checked_rows(const PredictionRows<Exec>& rows, const Frequencies<Exec>& width_hz, bool by_time,
                        bool by_antenna) {
  const auto count = static_cast<Index>(rows.uvw_m.extent(0));
  if (count > 0) require_shape("rows.uvw_m", rows.uvw_m, {count, 3});
  if (by_time) require_shape("rows.time", rows.time, {count});
  if (by_antenna) {
    require_shape("rows.antenna1", rows.antenna1, {count});
    require_shape("rows.antenna2", rows.antenna2, {count});
  }
  if (rows.sweep_m.size() > 0) require_shape("rows.sweep_m", rows.sweep_m, {count, 3});
  if (rows.zenith.size() > 0) require_shape("rows.zenith", rows.zenith, {count, 3});
  return {count,
          rows.uvw_m.data(),
          by_time ? rows.time.data() : nullptr,
          by_antenna ? rows.antenna1.data() : nullptr,
          by_antenna ? rows.antenna2.data() : nullptr,
          data_or_null(rows.sweep_m),
          data_or_null(rows.zenith),
          data_or_null(width_hz)};
}

}  // namespace
}  // namespace detail

template <Precision Real, ExecutionSpace Exec>
RowPredictor<Real, Exec>::RowPredictor(const Exec& exec, const PredictorShape& shape)
    : state_(std::make_unique<detail::RowPredictorState<Real, Exec>>(exec, shape)) {}

template <Precision Real, ExecutionSpace Exec>
RowPredictor<Real, Exec>::~RowPredictor() = default;

template <Precision Real, ExecutionSpace Exec>
RowPredictor<Real, Exec>::RowPredictor(RowPredictor&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
RowPredictor<Real, Exec>& RowPredictor<Real, Exec>::operator=(RowPredictor&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
Index RowPredictor<Real, Exec>::scratch_bytes(const PredictorShape& shape) {
  return detail::RowPredictorState<Real, Exec>::scratch_bytes(shape);
}

template <Precision Real, ExecutionSpace Exec>
void RowPredictor<Real, Exec>::predict(const SkyComponents<Real, Exec>& sky, const Instrument<Real, Exec>& instrument,
                                       const PredictionRows<Exec>& rows, const Frequencies<Exec>& frequency_hz,
                                       const RowVisibilities<Real, Exec>& vis,
                                       const ChannelTerms<Real, Exec>& channel_terms) {
  const detail::Region region("fringekit::RowPredictor::predict");
  const auto& state = *state_;
  const auto channels = static_cast<Index>(frequency_hz.extent(0));
  const auto antennas = detail::checked_instrument(state.shape, instrument, channels);
  const bool by_time = antennas.times > 0;
  const typename detail::RowPredictorState<Real, Exec>::Call call{
      detail::checked_sky(state.shape, sky, instrument.gaussian_beam),
      antennas,
      instrument.beam_cube,
      detail::checked_rows(rows, channel_terms.width_hz, by_time, by_time || instrument.beam_cube != nullptr),
      detail::data_or_null(channel_terms.flux_factor),
      vis.data()};
  detail::require_shape("vis", vis, {call.rows.count, channels, 2, 2});
  if (call.rows.width_hz != nullptr)
    detail::require_shape("channel_terms.width_hz", channel_terms.width_hz, {channels});
  if (call.flux_factor != nullptr) {
    detail::require_shape("channel_terms.flux_factor", channel_terms.flux_factor,
                          {call.sky.sources, channels, call.sky.stokes_count});
  }
  if (call.rows.count == 0) return;

  for (Index channel = 0; channel < channels; channel += state.most.channels) {
    for (Index source = 0; source < call.sky.sources; source += state.most.sources) {
      state.add_tile(call, {{source, math::min(state.most.sources, call.sky.sources - source)},
                            {0, 1},
                            {channel, math::min(state.most.channels, channels - channel)},
                            nullptr,
                            frequency_hz.data(),
                            0});
    }
  }
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class RowPredictor<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
