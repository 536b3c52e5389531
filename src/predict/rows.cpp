#include "fringekit/predict/rows.hpp"

#include "predict/row_kernels.hpp"

namespace fringekit {
namespace detail {

template <class Real, class Exec>
struct RowPredictorState {
  using Sampler = CubeSampler<Real, Exec>;

  /// A cube's Jones terms are kept for every time and antenna of a tile, so its tiles are the smaller.
  static typename Sampler::Capacity tile_of(const PredictorShape& shape) {
    if (checked(shape, shape.cube_correlations > 0 ? 1 : 0).cube_correlations > 0) return {128, 8, 4};
    return {4096, 1, 64};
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
           Sampler::scratch_bytes(shape, tile_of(shape));
  }

  RowPredictorState(const Exec& instance, const PredictorShape& planned)
      : exec(instance),
        shape(planned),
        most(tile_of(shape)),
        sampler(exec, shape, most),
        fluxes(allocate<Real*>(exec, "fringekit::RowPredictor::fluxes", flux_count(shape))),
        jones(allocate<Complex<Real>*>(exec, "fringekit::RowPredictor::jones", jones_count(shape))) {}

  struct Call {
    DeviceSky<Real> sky;
    DeviceInstrument<Real> instrument;
    const BeamInterpolator<Real, Exec>* cube;
    DeviceRows rows;
    Complex<Real>* vis;
  };

  template <RowSum kind>
  void sum_rows(const Call& call, const PredictionTile& tile) const {
    using Kernel = SumRows<Real, Exec, kind>;
    const LaunchGrid grid = launch_grid({tile.channels.count, call.rows.count}, {Kernel::group, Kernel::team_size});
    Kokkos::TeamPolicy<Exec> policy(exec, static_cast<int>(grid.size()), Kernel::team_size);
    policy.set_scratch_size(0, Kokkos::PerTeam(detail::scratch_bytes<typename Kernel::Batch>()));
    Kokkos::parallel_for("fringekit::RowPredictor::sum_rows", policy,
                         Kernel{call.sky.lmn, call.sky.abc, call.instrument, call.rows, tile, grid, fluxes.data(),
                                jones.data(), call.vis});
  }

  void add_tile(const Call& call, PredictionTile tile) const {
    const int stokes_count = call.cube != nullptr ? 4 : call.sky.stokes_count;
    Kokkos::parallel_for("fringekit::RowPredictor::tabulate_fluxes",
                         Range<Exec>(exec, 0, tile.sources.count * tile.channels.count),
                         TabulateFluxes<Real>{call.sky, tile, stokes_count, fluxes.data()});
    if (call.cube == nullptr) {
      return stokes_count == 1 ? sum_rows<RowSum::intensity>(call, tile) : sum_rows<RowSum::stokes>(call, tile);
    }

    const Index times = math::max<Index>(call.instrument.times, 1);
    for (Index time = 0; time < times; time += most.times) {
      tile.times = {time, math::min(most.times, times - time)};
      const Complex<Real>* const beam = sampler.sample(*call.cube, call.sky, call.instrument, tile);
      Kokkos::parallel_for(
          "fringekit::RowPredictor::turn_beam",
          Range<Exec>(exec, 0, tile.sources.count * tile.times.count * shape.antennas * tile.channels.count),
          TurnBeam<Real>{call.instrument, tile, beam, shape.cube_correlations, jones.data()});
      sum_rows<RowSum::matrix>(call, tile);
    }
  }

  Exec exec;
  PredictorShape shape;
  typename Sampler::Capacity most;
  Sampler sampler;
  Array<Real*, Exec> fluxes;
  Array<Complex<Real>*, Exec> jones;
};

namespace {

template <class Exec>
DeviceRows checked_rows(const PredictionRows<Exec>& rows, bool by_time, bool by_antenna) {
  const auto count = static_cast<Index>(rows.uvw_m.extent(0));
  if (count > 0) require_shape("rows.uvw_m", rows.uvw_m, {count, 3});
  if (by_time) require_shape("rows.time", rows.time, {count});
  if (by_antenna) {
    require_shape("rows.antenna1", rows.antenna1, {count});
    require_shape("rows.antenna2", rows.antenna2, {count});
  }
  return {count, rows.uvw_m.data(), by_time ? rows.time.data() : nullptr, by_antenna ? rows.antenna1.data() : nullptr,
          by_antenna ? rows.antenna2.data() : nullptr};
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
                                       const RowVisibilities<Real, Exec>& vis) {
  const detail::Region region("fringekit::RowPredictor::predict");
  const auto& state = *state_;
  const auto channels = static_cast<Index>(frequency_hz.extent(0));
  const auto antennas = detail::checked_instrument(state.shape, instrument, channels);
  const bool by_time = antennas.times > 0;
  const typename detail::RowPredictorState<Real, Exec>::Call call{
      detail::checked_sky(state.shape, sky, instrument.gaussian_beam), antennas, instrument.beam_cube,
      detail::checked_rows(rows, by_time, by_time || instrument.beam_cube != nullptr), vis.data()};
  detail::require_shape("vis", vis, {call.rows.count, channels, 2, 2});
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
