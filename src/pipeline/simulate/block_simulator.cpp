#include "pipeline/simulate/block_simulator.hpp"

#include <optional>

#include "astro/oskar.hpp"
#include "operators/scene/add_sums.hpp"
#include "operators/scene/antenna_beams.hpp"
#include "operators/scene/corruptions.hpp"
#include "operators/scene/terms.hpp"
#include "pipeline/simulate/noise.hpp"
#include "predict/channel_sums.hpp"

namespace fringekit::detail {
namespace {

template <class Exec>
Exec instance_beside(const Exec& exec) {
  if constexpr (is_host<Exec>) {
    return exec;
  } else {
    using namespace Kokkos::Experimental;
    return partition_space(exec, std::vector{1})[0];
  }
}

}  // namespace

template <class Real>
class BlockSimulator<Real>::Work {
 public:
  Work(const Scene& scene, const BlockPlan& plan)
      : scene_(scene),
        simulation_(scene.simulation()),
        observation_(scene.observation()),
        plan_(plan),
        method_(plan.method),
        antennas_(scene.antennas()),
        rows_(rows_per_time(simulation_)),
        correlations_(correlation_count(observation_)),
        noise_seed_(simulation_.noise ? noise_seed(simulation_, simulation_.noise->seed) : 0),
        beams_(exec_, scene, method_),
        sky_(exec_, scene, method_) {
    beams_.reserve(plan);
    sky_.reserve(plan);
    list_pairs();
    const Index window = plan.window_channels();
    if (method_.kind == SumKind::shared_beam) {
      fluxes_ = scratch<Real>("brightness", plan.window_span() * method_.chunk * method_.elements);
      sums_ = scratch<Complex<Real>>("sums", method_.parts * window * method_.elements * rows_);
    } else {
      correlator_.emplace(exec_, method_.elements == 1 ? JonesKind::scalar : JonesKind::matrix, antennas_);
      fluxes_ = scratch<Real>("stokes", method_.chunk * 4);
      jones_ = scratch<Complex<Real>>("jones", antennas_ * method_.chunk * method_.elements);
      sums_ = scratch<Complex<Real>>("sums", window * pair_count() * method_.elements);
    }
    positions_m_ = {exec_, "antenna_positions", plan.times * antennas_ * 6};
    gains_ = {exec_, "gains", has_gains(simulation_) ? plan.times * plan.channels * antennas_ * 2 : 0};
    root_sigma_ = {exec_, "noise_levels", simulation_.noise ? plan.channels * antennas_ : 0};
    states_ = scratch<RandomState>("random_states", simulation_.noise ? plan.times * rows_ : 0);
    vis_ = scratch<Complex<Real>>("vis", plan.times * rows_ * plan.channels * correlations_);
    finished_ = computes_while_copying ? scratch<Complex<Real>>("finished_vis", static_cast<Index>(vis_.size())) : vis_;
  }

  // A run that ends in an exception may leave work queued that reads these arrays.
  ~Work() { exec_.fence(); }
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;

  void start(const BlockRange& range) {
    const bool new_times = range.first_row != range_.first_row || range.rows != range_.rows;
    const bool new_channels = range.first_channel != range_.first_channel || range.channels != range_.channels;
    range_ = range;
    if (new_times) load_times();
    if (new_channels) load_channels();
    beams_.load(moments_, channels());
    load_gains();

    start_from_noise();
    const Index span = plan_.window_span(), end = range.first_channel + range.channels;
    for (const Moment& moment : moments_) {
      for (Index first = range.first_channel; first < end; first += span - first % span) {
        add_sky(moment, {first, std::min(span - first % span, end - first)});
      }
    }
  }

  void wait(VisibilityBlock<Real>& block) {
    block.range = range_;
    block.rows.clear();
    block.rows.reserve(range_.rows);
    for (const Moment& moment : moments_) scene_.append_rows(moment, block.rows);
    block.vis.reserve(vis_.size());
    block.vis.resize(range_.rows * range_.channels * correlations_);
    exec_.fence();
    std::swap(vis_, finished_);
  }

  void copy(VisibilityBlock<Real>& block) {
    // As reals, because the two complex types differ in alignment.
    const Index reals = 2 * std::ssize(block.vis);
    Kokkos::deep_copy(copier_, host_view(reinterpret_cast<Real*>(block.vis.data()), reals),
                      Array<const Real*>(reinterpret_cast<const Real*>(finished_.data()), reals));
    copier_.fence();
  }

 private:
  using Exec = Kokkos::DefaultExecutionSpace;

  template <class T>
  Array<T*> scratch(const std::string& name, Index size) const {
    return allocate<T*>(exec_, "fringekit::simulate::" + name, size);
  }

  IndexRun channels() const { return {range_.first_channel, range_.channels}; }
  Index pair_count() const { return baseline_count(antennas_) + antennas_; }
  Index time_in_block(const Moment& moment) const { return moment.index - moments_.front().index; }
  const double* antenna_uvw_m(const Moment& moment) const {
    return positions_m_.device(6 * antennas_ * time_in_block(moment));
  }

  double earth_rate() const {
    return observation_.conventions == Conventions::oskar ? oskar_earth_rate_rad_per_s : earth_rate_rad_per_s;
  }

  void list_pairs() {
    lower_antenna_ = {exec_, "lower_antenna", rows_};
    higher_antenna_ = {exec_, "higher_antenna", rows_};
    Index row = 0;
    scene_.each_pair([&](std::int32_t lower, std::int32_t higher) {
      *lower_antenna_.host(row) = lower;
      *higher_antenna_.host(row++) = higher;
    });
    lower_antenna_.upload(exec_);
    higher_antenna_.upload(exec_);
  }

  void load_times() {
    moments_.clear();
    for (Index time = 0; time < range_.rows / rows_; ++time) {
      const Moment& moment = moments_.emplace_back(scene_.moment(range_.first_row / rows_ + time));
      const PolarFrame frame = polar_frame_of(moment);
      double* const positions = positions_m_.host(6 * antennas_ * time);
      for (Index antenna = 0; antenna < antennas_; ++antenna) {
        const Triple polar_m = frame.vector(to_triple(scene_.true_uvw_m(moment, antenna)));
        store_triple(positions, antenna, polar_m);
        store_triple(positions, antennas_ + antenna, frame.earth_fixed(polar_m));
      }
    }
    positions_m_.upload(exec_);
    sky_.load_times(moments_);
  }

  void load_channels() {
    sky_.load_channels(channels());
    if (!simulation_.noise) return;
    for (Index k = 0; k < range_.channels * antennas_; ++k) {
      *root_sigma_.host(k) =
          root_sigma(simulation_, *simulation_.noise, k % antennas_, range_.first_channel + k / antennas_);
    }
    root_sigma_.upload(exec_);
  }

  void load_gains() {
    if (!has_gains(simulation_)) return;
    Complex<Real>* next = gains_.host();
    for (const Moment& moment : moments_) {
      for (const auto& gain : antenna_gains(simulation_, moment.index, range_.first_channel, range_.channels)) {
        *next++ = converted<Real>(Complex<double>(gain));
      }
    }
    gains_.upload(exec_);
  }

  void start_from_noise() {
    if (!simulation_.noise) return Kokkos::deep_copy(exec_, vis_, Complex<Real>());
    seed_random_states(exec_, noise_streams(noise_seed_, range_), RandomStates<>(states_.data(), range_.rows));
    Kokkos::parallel_for("fringekit::simulate::draw_noise", Range<Exec>(exec_, 0, range_.rows),
                         DrawNoise<Real>{states_.data(), lower_antenna_.device(), higher_antenna_.device(), rows_,
                                         range_.channels, correlations_, antennas_, root_sigma_.device(), vis_.data()});
  }

  void add_sky(const Moment& moment, const IndexRun& window) {
    if (moment.risen.empty()) return;
    beams_.start_window(moment, window);
    if (correlator_) Kokkos::deep_copy(exec_, sums_, Complex<Real>());
    for (const IndexRun& run : sky_.chunks(moment)) {
      const SkyChunk<Real> chunk = sky_.place(moment, run);
      const BeamEvaluator<Real> evaluator = beams_.start_chunk(moment, chunk);
      if (!correlator_) {
        sum_channels(moment, chunk, evaluator, window, run.first > 0);
        continue;
      }
      for (Index channel = window.first; channel < window.first + window.count; ++channel) {
        beams_.start_channel(moment, chunk, channel);
        queue_jones_terms<Real>(
            exec_, {evaluator, chunk, antenna_uvw_m(moment), channel, method_.elements, jones_.data(), fluxes_.data()});
        correlate(*correlator_, moment, chunk, channel,
                  sums_.data() + (channel - window.first) * pair_count() * method_.elements);
      }
    }

    const Index slice = time_in_block(moment) * range_.channels;
    Kokkos::parallel_for(
        "fringekit::simulate::add_sums", Range<Exec>(exec_, 0, rows_ * window.count),
        AddSums<Real>{method_, observation_.filter, observation_.polarisation == Polarisation::circular,
                      observation_.higher_antenna_first, correlations_, antennas_, rows_, lower_antenna_.device(),
                      higher_antenna_.device(), beams_.antennas(moment), antenna_uvw_m(moment),
                      channel_grid(observation_), channels(), window, sums_.data(),
                      gains_.device_or_null(slice * antennas_ * 2), vis_.data() + slice * rows_ * correlations_});
  }

  void sum_channels(const Moment& moment, const SkyChunk<Real>& chunk, const BeamEvaluator<Real>& evaluator,
                    const IndexRun& window, bool adds) {
    queue_brightness<Real>(exec_, {evaluator, chunk, window, method_.elements, fluxes_.data()});
    queue_channel_sums<Real>(
        exec_, {antenna_uvw_m(moment), lower_antenna_.device(), higher_antenna_.device(), rows_, chunk.placed,
                chunk.gaussian_abc, static_cast<int>(chunk.count), static_cast<int>(method_.elements), fluxes_.data(),
                channel_grid(observation_), window, smearing_width_hz(observation_) / light_speed_m_per_s,
                smearing_time_s(observation_) * earth_rate(), polar_frame_of(moment).declination,
                static_cast<int>(method_.parts), adds, sums_.data()});
  }

  void correlate(Correlator<Real>& correlator, const Moment& moment, const SkyChunk<Real>& chunk, Index channel,
                 Complex<Real>* sums) {
    const double frequency_hz = channel_frequency_hz(observation_, channel);
    const math::SinCos<double> declination = polar_frame_of(moment).declination;
    CorrelationGeometry<> geometry;
    geometry.station_uvw_m = Coordinates<>(antenna_uvw_m(moment), antennas_, 3);
    geometry.station_xyz_m = Coordinates<>(antenna_uvw_m(moment) + 3 * antennas_, antennas_, 3);
    geometry.source_lmn = Coordinates<>(chunk.polar_lmn, chunk.count, 3);
    if (chunk.gaussian_abc != nullptr) geometry.gaussian_abc = Coordinates<>(chunk.gaussian_abc, chunk.count, 3);
    geometry.inverse_wavelength_per_m = frequency_hz / light_speed_m_per_s;
    geometry.fractional_bandwidth = smearing_width_hz(observation_) / frequency_hz;
    geometry.integration_s = smearing_time_s(observation_);
    geometry.declination_rad = std::atan2(declination.sin, declination.cos);
    geometry.earth_rate_rad_per_s = earth_rate();

    const Stokes<const Real> stokes(fluxes_.data(), chunk.count, 4);
    const auto add = [&](const auto& terms, const auto& totals) {
      if (observation_.cross_correlations && antennas_ > 1) correlator.cross_correlate(terms, stokes, geometry, totals);
      if (observation_.autocorrelations) correlator.auto_correlate(terms, stokes, totals, baseline_count(antennas_));
    };
    if (method_.elements == 1) {
      add(ScalarJones<const Real>(jones_.data(), antennas_, chunk.count), ScalarVisibilities<Real>(sums, pair_count()));
    } else {
      add(MatrixJones<const Real>(jones_.data(), antennas_, chunk.count, 2, 2),
          MatrixVisibilities<Real>(sums, pair_count(), 2, 2));
    }
  }

  Exec exec_;
  Exec copier_ = instance_beside(exec_);
  const Scene& scene_;
  const Simulation& simulation_;
  const Observation& observation_;
  BlockPlan plan_;
  Method method_;
  Index antennas_;
  Index rows_;  // Of one time.
  Index correlations_;
  std::uint64_t noise_seed_;
  AntennaBeams<Real> beams_;
  PlacedSky<Real> sky_;
  std::optional<Correlator<Real>> correlator_;
  StagedArray<std::int32_t> lower_antenna_;
  StagedArray<std::int32_t> higher_antenna_;
  StagedArray<double> positions_m_;  // For each time, the true uvw in the polar frame and then the Earth-fixed xyz.
  StagedArray<Complex<Real>> gains_;
  StagedArray<double> root_sigma_;
  RandomStates<> states_;
  Array<Real*> fluxes_;
  Array<Complex<Real>*> jones_;
  Array<Complex<Real>*> sums_;
  Array<Complex<Real>*> vis_;
  Array<Complex<Real>*> finished_;

  BlockRange range_;
  std::vector<Moment> moments_;
};

template <class Real>
BlockSimulator<Real>::BlockSimulator(const Scene& scene, const BlockPlan& plan)
    : work_(std::make_unique<Work>(scene, plan)) {}

template <class Real>
BlockSimulator<Real>::~BlockSimulator() = default;

template <class Real>
void BlockSimulator<Real>::start(const BlockRange& range) {
  work_->start(range);
}

template <class Real>
void BlockSimulator<Real>::wait(VisibilityBlock<Real>& block) {
  work_->wait(block);
}

template <class Real>
void BlockSimulator<Real>::copy(VisibilityBlock<Real>& block) {
  work_->copy(block);
}

template class BlockSimulator<float>;
template class BlockSimulator<double>;

}  // namespace fringekit::detail
