#include "pipeline/simulate/block_simulator.hpp"

#include <algorithm>
#include <cmath>

#include "pipeline/simulate/checks.hpp"
#include "pipeline/simulate/noise.hpp"

namespace fringekit::detail {
namespace {

template <class Real>
std::optional<BeamInterpolator<Real>> upload_cube(const Kokkos::DefaultExecutionSpace& exec, const Beam& beam) {
  const auto* const cube = std::get_if<TabulatedBeam>(&beam);
  if (cube == nullptr) return std::nullopt;
  StagedArray<Complex<Real>> values(exec, "beam_cube", std::ssize(cube->values));
  std::transform(cube->values.begin(), cube->values.end(), values.host(), [](const std::complex<double>& value) {
    return Complex<Real>(static_cast<Real>(value.real()), static_cast<Real>(value.imag()));
  });
  values.upload_once(exec);
  BeamInterpolator<Real> interpolator(exec, cube_axes(*cube));
  interpolator.set_cube(BeamCube<const Real>(values.device(), cube->l_samples, cube->m_samples,
                                             cube->frequency_hz.size(), cube->correlations));
  exec.fence();
  return interpolator;
}

Index risen_points(const Scene& scene, const Moment& moment) {
  return std::lower_bound(moment.risen.begin(), moment.risen.end(), scene.points()) - moment.risen.begin();
}

}  // namespace

template <class Real>
BlockSimulator<Real>::BlockSimulator(const Scene& scene, const BlockPlan& plan)
    : scene_(scene),
      shape_(predictor_shape(scene.simulation())),
      cube_(upload_cube<Real>(exec_, first_beam(scene.simulation()))),
      sky_(exec_, scene, shape_.polarised),
      predictor_(exec_, shape_, {scene.simulation().observation.autocorrelations, {}}),
      frequency_hz_(channel_frequencies_hz(scene.simulation().observation)),
      rows_per_time_(rows_per_time(scene.simulation())),
      antenna1_(exec_, "antenna1", rows_per_time_),
      antenna2_(exec_, "antenna2", rows_per_time_),
      antenna_uvw_m_(exec_, "antenna_uvw", plan.times * shape_.antennas * 3),
      feed_angle_rad_(exec_, "feed_angle", plan.times * shape_.antennas),
      risen_(exec_, "risen", plan.times * scene.sources()),
      states_(allocate<RandomState*>(exec_, "fringekit::simulate::random_states",
                                     scene.simulation().noise ? plan.times * rows_per_time_ : 0)),
      vis_(allocate<Complex<Real>*>(exec_, "fringekit::simulate::vis",
                                    plan.times * rows_per_time_ * plan.channels * 4)) {
  Index row = 0;
  for (std::int32_t p = 0; p < shape_.antennas; ++p) {
    for (std::int32_t q = scene.simulation().observation.autocorrelations ? p : p + 1; q < shape_.antennas;
         ++q, ++row) {
      *antenna1_.host(row) = p;
      *antenna2_.host(row) = q;
    }
  }
  antenna1_.upload(exec_);
  antenna2_.upload(exec_);
}

// A run that ends in an exception may leave work queued that reads these arrays.
template <class Real>
BlockSimulator<Real>::~BlockSimulator() {
  exec_.fence();
}

template <class Real>
void BlockSimulator<Real>::start(const BlockRange& range) {
  range_ = range;
  const Index times = range.rows / rows_per_time_;
  load_moments(range.first_row / rows_per_time_, times);
  start_from_noise();
  for (Index time = 0; time < times; ++time) add_sky(time);
}

template <class Real>
void BlockSimulator<Real>::load_moments(Index first_time, Index times) {
  if (first_time == first_time_ && times == std::ssize(moments_)) return;
  first_time_ = first_time;
  moments_.clear();
  for (Index time = 0; time < times; ++time) {
    const Moment& moment = moments_.emplace_back(scene_.moment(first_time + time));
    for (Index antenna = 0; antenna < shape_.antennas; ++antenna) {
      std::copy_n(moment.antenna_uvw_m[antenna].begin(), 3,
                  antenna_uvw_m_.host(3 * (time * shape_.antennas + antenna)));
    }
    std::copy(moment.feed_angle_rad.begin(), moment.feed_angle_rad.end(), feed_angle_rad_.host(time * shape_.antennas));
    // The Gaussians are a sky of their own, numbered from 0.
    const auto points = static_cast<std::int32_t>(scene_.points());
    std::transform(moment.risen.begin(), moment.risen.end(), risen_.host(time * scene_.sources()),
                   [points](std::int32_t source) { return source < points ? source : source - points; });
  }
  antenna_uvw_m_.upload(exec_);
  feed_angle_rad_.upload(exec_);
  risen_.upload(exec_);
}

template <class Real>
void BlockSimulator<Real>::start_from_noise() {
  const Simulation& simulation = scene_.simulation();
  if (!simulation.noise) {
    Kokkos::deep_copy(exec_, vis_, Complex<Real>());
    return;
  }
  seed_random_states(exec_, noise_streams(simulation.noise->seed, range_), RandomStates<>(states_.data(), range_.rows));
  Kokkos::parallel_for("fringekit::simulate::draw_noise", Range<Exec>(exec_, 0, range_.rows),
                       DrawNoise<Real>{states_.data(), antenna1_.device(), antenna2_.device(), rows_per_time_,
                                       range_.channels, noise_sigma_jy(simulation), vis_.data()});
}

template <class Real>
void BlockSimulator<Real>::add_sky(Index time_in_block) {
  const Simulation& simulation = scene_.simulation();
  const Moment& moment = moments_[time_in_block];
  const Index antennas = shape_.antennas;

  Instrument<Real> instrument;
  if (!moment.feed_angle_rad.empty()) {
    instrument.parallactic_angle_rad =
        Array<const double**>(feed_angle_rad_.device(time_in_block * antennas), 1, antennas);
  }
  if (const auto* gaussian = std::get_if<GaussianBeam>(&first_beam(simulation))) {
    instrument.gaussian_beam = GaussianPattern{gaussian->fwhm_rad, gaussian->reference_frequency_hz};
  }
  if (cube_) instrument.beam_cube = &*cube_;

  Snapshot<> snapshot;
  snapshot.antenna_uvw_m = Coordinates<>(antenna_uvw_m_.device(3 * time_in_block * antennas), antennas, 3);
  snapshot.antenna1 = RowIndices<>(antenna1_.device(), rows_per_time_);
  snapshot.antenna2 = RowIndices<>(antenna2_.device(), rows_per_time_);
  if (simulation.observation.smearing) {
    snapshot.smearing.channel_width_hz = std::abs(simulation.observation.channel_width_hz);
    snapshot.smearing.integration_s = simulation.observation.integration_s;
    snapshot.smearing.pole_uvw = {{moment.pole_uvw[0], moment.pole_uvw[1], moment.pole_uvw[2]}};
  }

  const auto frequency_hz = std::span<const double>(frequency_hz_).subspan(range_.first_channel, range_.channels);
  const RowVisibilities<Real> vis(vis_.data() + time_in_block * rows_per_time_ * range_.channels * 4, rows_per_time_,
                                  range_.channels, 2, 2);
  const std::int32_t* const risen = risen_.device(time_in_block * scene_.sources());
  const Index points = risen_points(scene_, moment);
  snapshot.sources = Array<const std::int32_t*>(risen, points);
  predictor_.predict(sky_.points(), instrument, snapshot, frequency_hz, vis);
  snapshot.sources = Array<const std::int32_t*>(risen + points, std::ssize(moment.risen) - points);
  predictor_.predict(sky_.gaussians(), instrument, snapshot, frequency_hz, vis);
}

template <class Real>
void BlockSimulator<Real>::collect(VisibilityBlock<Real>& block) {
  block.range = range_;
  block.rows.clear();
  block.rows.reserve(range_.rows);
  for (const Moment& moment : moments_) {
    for (Index pair = 0; pair < rows_per_time_; ++pair) {
      const std::int32_t p = *antenna1_.host(pair);
      const std::int32_t q = *antenna2_.host(pair);
      Vector3 uvw_m;
      for (int k = 0; k < 3; ++k) uvw_m[k] = moment.antenna_uvw_m[p][k] - moment.antenna_uvw_m[q][k];
      block.rows.push_back({p, q, moment.time, scene_.simulation().observation.integration_s, uvw_m, moment.centre});
    }
  }

  // As reals, because the two complex types differ in alignment.
  block.vis.resize(range_.rows * range_.channels * 4);
  const std::size_t reals = 2 * block.vis.size();
  Kokkos::deep_copy(
      exec_,
      Kokkos::View<Real*, Kokkos::LayoutRight, Kokkos::HostSpace>(reinterpret_cast<Real*>(block.vis.data()), reals),
      Array<const Real*>(reinterpret_cast<const Real*>(vis_.data()), reals));
  exec_.fence();
}

template class BlockSimulator<float>;
template class BlockSimulator<double>;

}  // namespace fringekit::detail
