#include "operators/scene/scene_sum.hpp"

#include <utility>

#include "operators/scene/row_sum.hpp"
#include "predict/channel_sums.hpp"

namespace fringekit::detail {

template <class Real>
SceneSum<Real>::SceneSum(const RunExec& exec, const Scene& scene, const BlockPlan& plan, Gains gains)
    : exec_(exec),
      scene_(scene),
      plan_(plan),
      gains_of_(std::move(gains)),
      beams_(exec, scene, plan.method),
      sky_(exec, scene, plan.method) {
  const Method& method = plan.method;
  const Index antennas = scene.antennas();
  if (scene.simulation().ionosphere) ionosphere_.emplace(exec, scene, method);
  if (scene.shapelets() > 0) shapelets_.emplace(exec, scene, method);
  beams_.reserve(plan);
  sky_.reserve(plan);
  if (method.kind == SumKind::shared_beam) {
    fluxes_ =
        allocate<Real*>(exec, "fringekit::scene::brightness", plan.window_span() * method.chunk * method.elements);
  } else if (method.kind == SumKind::factored_terms) {
    using Terms = FactoredTerms<Real>;
    fluxes_ = allocate<Real*>(exec, "fringekit::scene::spectra", plan.window_span() * method.chunk);
    factored_ = allocate<Terms*>(exec, "fringekit::scene::factored_terms",
                                 plan.window_span() / Terms::channels * Terms::tiles(antennas) * method.chunk);
  } else {
    if (method.correlates) {
      correlator_.emplace(exec, method.elements == 1 ? JonesKind::scalar : JonesKind::matrix, antennas,
                          CorrelatorOptions{.most_sources = method.chunk});
    }
    fluxes_ = allocate<Real*>(exec, "fringekit::scene::stokes", method.chunk * 4);
    jones_ = allocate<Complex<Real>*>(exec, "fringekit::scene::jones", antennas * method.chunk * method.widest_term());
  }
  sums_ =
      allocate<Complex<Real>*>(exec, "fringekit::scene::sums", plan.window_channels() * sums_in_channel(scene, method));
  positions_m_ = {exec, "antenna_positions", plan.times * antennas * 6};
  gains_ = {exec, "gains", gains_of_ ? plan.times * plan.channels * antennas * 2 : 0};
}

template <class Real>
void SceneSum<Real>::load(std::span<const Moment> moments, const IndexRun& channels) {
  exec_.fence();
  // The same moments may come with one band after another, and the sources' directions take long to work out.
  const auto times_of = [](const Moment& moment) {
    // They may also come with one part of the sky after another, and no two parts share a source.
    return MomentKey(moment.index, moment.time.day, moment.time.fraction, std::ssize(moment.risen),
                     moment.risen.empty() ? 0 : moment.risen.front());
  };
  std::vector<MomentKey> keys(moments.size());
  std::ranges::transform(moments, keys.begin(), times_of);
  if (keys != loaded_) sky_.load_times(moments);
  loaded_ = std::move(keys);
  if (channels.first != channels_.first || channels.count != channels_.count) sky_.load_channels(channels);
  first_moment_ = moments.front().index;
  channels_ = channels;
  beams_.load(moments, channels);

  Complex<Real>* next_gain = gains_.host();
  for (const Moment& moment : moments) {
    load_antennas(moment);
    if (!gains_of_) continue;
    for (const std::complex<double>& gain : gains_of_(moment)) *next_gain++ = converted<Real>(Complex<double>(gain));
  }
  positions_m_.upload(exec_);
  gains_.upload(exec_, next_gain - gains_.host());
}

template <class Real>
void SceneSum<Real>::load_antennas(const Moment& moment) {
  const PolarFrame frame = polar_frame_of(moment);
  double* const positions = positions_m_.host(6 * scene_.antennas() * slot_of(moment));
  for (Index antenna = 0; antenna < std::ssize(moment.antenna_uvw_m); ++antenna) {
    const Triple polar_m = frame.vector(to_triple(moment.antenna_uvw_m[antenna]));
    store_triple(positions, antenna, polar_m);
    store_triple(positions, scene_.antennas() + antenna, frame.earth_fixed(polar_m));
  }
}

template <class Real>
const double* SceneSum<Real>::antenna_uvw_m(const Moment& moment) const {
  return positions_m_.device(6 * scene_.antennas() * slot_of(moment));
}

template <class Real>
void SceneSum<Real>::add(const Moment& moment, const MomentRows<Real>& rows) {
  if (moment.risen.empty()) return;
  const Method& method = plan_.method;
  const SumLayout layout = method.kind == SumKind::shared_beam                  ? SumLayout::stokes_of_rows
                           : method.correlates && !moment.antenna_uvw_m.empty() ? SumLayout::antenna_pairs
                                                                                : SumLayout::matrices_of_rows;
  // A file may repeat baselines, and so have more rows at one time than the sums have room for.
  const Index most_rows = layout == SumLayout::antenna_pairs ? rows.count : rows_per_time(scene_.simulation());
  const Index span = plan_.window_span(), end = channels_.first + channels_.count;
  for (Index done = 0; done < rows.count; done += most_rows) {
    for (Index first = channels_.first; first < end; first += span - first % span) {
      add_window(moment, rows.part(done, most_rows), layout, {first, std::min(span - first % span, end - first)});
    }
  }
}

template <class Real>
BeamEvaluator<Real> SceneSum<Real>::start_chunk(const Moment& moment, const SkyChunk<Real>& chunk) {
  if (ionosphere_) ionosphere_->trace(moment, chunk.placed, chunk.count);
  return beams_.start_chunk(moment, chunk);
}

template <class Real>
void SceneSum<Real>::make_jones_terms(const Moment& moment, const JonesJob<Real>& job) {
  beams_.start_channel(moment, job.chunk, job.channel);
  queue_jones_terms<Real>(exec_, job);
  if (ionosphere_) ionosphere_->apply(channel_frequency_hz(scene_.observation(), job.channel), job.elements, job.jones);
}

template <class Real>
void SceneSum<Real>::add_shapelets(const Moment& moment, const MomentRows<Real>& rows, const IndexRun& window) {
  const std::vector<IndexRun> runs = sky_.shapelet_chunks(moment);
  if (runs.empty()) return;
  const ShapeletSum<Real>& shapelets = shapelets_.value();
  clear_cells(exec_, sums_.data(), 4 * window.count * rows.count);
  for (const IndexRun& run : runs) {
    const SkyChunk<Real> chunk = sky_.place(moment, run);
    JonesJob<Real> job{start_chunk(moment, chunk), chunk, nullptr, window.first, 4, shapelets.jones(),
                       shapelets.stokes_jy()};
    for (Index k = 0; k < window.count; ++k, ++job.channel) {
      make_jones_terms(moment, job);
      shapelets.add(moment, chunk, row_sum(moment, rows, job, sums_.data() + 4 * k * rows.count), rows.count);
    }
  }
  Kokkos::parallel_for("fringekit::scene::add_sums", Range<RunExec>(exec_, 0, rows.count * window.count),
                       adder(moment, rows, SumLayout::matrices_of_rows, 4, window));
}

template <class Real>
void SceneSum<Real>::add_window(const Moment& moment, const MomentRows<Real>& rows, SumLayout layout,
                                const IndexRun& window) {
  const Method& method = plan_.method;
  const Index antennas = scene_.antennas();
  const bool correlates = layout == SumLayout::antenna_pairs;
  const Index elements = layout == SumLayout::matrices_of_rows ? 4 : method.elements;
  const Index channel_stride = (correlates ? baseline_count(antennas) + antennas : rows.count) * elements;

  beams_.start_window(moment, window);
  // The sums have room for one time's rows, but the correlator's may serve more.
  const Index most_rows = rows_per_time(scene_.simulation());
  for (Index done = 0; shapelets_ && done < rows.count; done += most_rows) {
    add_shapelets(moment, rows.part(done, most_rows), window);
  }
  // Rounding grows with the number of additions to a sum, so after this many it goes into the samples.
  constexpr Index most_additions = 128;
  Index additions = 0;
  const auto add_to_samples = [&] {
    Kokkos::parallel_for("fringekit::scene::add_sums", Range<RunExec>(exec_, 0, rows.count * window.count),
                         adder(moment, rows, layout, elements, window));
    additions = 0;
  };
  for (const IndexRun& run : sky_.chunks(moment)) {
    if (additions >= most_additions) add_to_samples();
    const SkyChunk<Real> chunk = sky_.place(moment, run);
    const BeamEvaluator<Real> evaluator = start_chunk(moment, chunk);
    if (method.kind == SumKind::shared_beam) {
      sum_channels(moment, rows, chunk, evaluator, window, additions > 0);
    } else if (method.kind == SumKind::factored_terms) {
      sum_factored(moment, rows.smearing_s, chunk, evaluator, window, additions > 0);
    } else {
      if (additions == 0) clear_cells(exec_, sums_.data(), window.count * channel_stride);
      for (Index k = 0; k < window.count; ++k) {
        const JonesJob<Real> job{evaluator,        chunk,    correlates ? antenna_uvw_m(moment) : nullptr,
                                 window.first + k, elements, jones_.data(),
                                 fluxes_.data()};
        sum_jones_terms(moment, rows, job, sums_.data() + k * channel_stride);
      }
    }
    const bool in_runs = method.kind == SumKind::shared_beam || method.kind == SumKind::factored_terms;
    additions += in_runs ? ceil_div(run.count, method.partial_sums * sources_in_run<Real>) : 1;
  }
  if (additions > 0) add_to_samples();
}

template <class Real>
void SceneSum<Real>::sum_jones_terms(const Moment& moment, const MomentRows<Real>& rows, const JonesJob<Real>& job,
                                     Complex<Real>* sums) {
  make_jones_terms(moment, job);
  if (job.antenna_uvw_m != nullptr) return correlate(moment, rows.smearing_s, job.chunk, job.channel, sums);
  using Kernel = SumEachRow<Real>;
  Kokkos::parallel_for("fringekit::scene::sum_each_row",
                       typename Kernel::Policy(exec_, static_cast<int>(rows.count), Kernel::lanes),
                       row_sum(moment, rows, job, sums));
}

template <class Real>
void SceneSum<Real>::add_stokes(const Moment& moment, const MomentRows<Real>& rows, const Complex<double>* sums,
                                Index elements, bool feeds_after_sum) const {
  AddSums<Real> add = adder(moment, rows, SumLayout::drawn_stokes, elements, channels_);
  add.partial_sums = 0;
  add.feeds_after_sum = feeds_after_sum;
  add.drawn = sums;
  Kokkos::parallel_for("fringekit::scene::add_sums", Range<RunExec>(exec_, 0, rows.count * channels_.count), add);
}

template <class Real>
AddSums<Real> SceneSum<Real>::adder(const Moment& moment, const MomentRows<Real>& rows, SumLayout layout,
                                    Index elements, const IndexRun& window) const {
  const Observation& observation = scene_.observation();
  const Index antennas = scene_.antennas(), offset = window.first - channels_.first;
  return {layout,
          elements,
          plan_.method.partial_sums,
          plan_.method.feeds_after_sum,
          observation.polarisation == Polarisation::circular,
          observation.filter,
          rows.rows,
          rows.count,
          antennas,
          beams_.antennas(moment),
          channel_grid(observation),
          window,
          sums_.data(),
          gains_.device_or_null((slot_of(moment) * channels_.count + offset) * antennas * 2),
          rows.vis + offset * rows.correlations,
          rows.row_stride,
          rows.correlations};
}

template <class Real>
void SceneSum<Real>::sum_channels(const Moment& moment, const MomentRows<Real>& rows, const SkyChunk<Real>& chunk,
                                  const BeamEvaluator<Real>& evaluator, const IndexRun& window, bool adds) {
  const Method& method = plan_.method;
  const Observation& observation = scene_.observation();
  queue_brightness<Real>(exec_, {evaluator, chunk, window, method.elements, fluxes_.data()});
  queue_channel_sums<Real>(exec_,
                           {rows.rows, rows.count, chunk.placed, chunk.gaussian_abc, static_cast<int>(chunk.count),
                            static_cast<int>(method.elements), fluxes_.data(), channel_grid(observation), window,
                            smearing_width_hz(observation) / light_speed_m_per_s, polar_frame_of(moment).declination,
                            static_cast<int>(method.partial_sums), adds, sums_.data()});
}

template <class Real>
void SceneSum<Real>::sum_factored(const Moment& moment, double smearing_s, const SkyChunk<Real>& chunk,
                                  const BeamEvaluator<Real>& evaluator, const IndexRun& window, bool adds) {
  const Observation& observation = scene_.observation();
  queue_factored_terms<Real>(exec_,
                             {evaluator, chunk, antenna_uvw_m(moment), window, fluxes_.data(), factored_.data()});
  queue_factored_sums<Real>(
      exec_, {factored_.data(), antenna_uvw_m(moment), static_cast<int>(scene_.antennas()), chunk.placed,
              chunk.gaussian_abc, static_cast<int>(chunk.count), plan_.method.has_stokes_v, channel_grid(observation),
              window, smearing_width_hz(observation) / light_speed_m_per_s, smearing_s * earth_rate_of(observation),
              polar_frame_of(moment).declination, static_cast<int>(plan_.method.partial_sums), adds, sums_.data()});
}

template <class Real>
void SceneSum<Real>::correlate(const Moment& moment, double smearing_s, const SkyChunk<Real>& chunk, Index channel,
                               Complex<Real>* sums) {
  const Observation& observation = scene_.observation();
  const Index antennas = scene_.antennas(), pairs = baseline_count(antennas) + antennas;
  const double frequency_hz = channel_frequency_hz(observation, channel);
  const math::SinCos<double> declination = polar_frame_of(moment).declination;
  CorrelationGeometry<> geometry;
  geometry.station_uvw_m = Coordinates<>(antenna_uvw_m(moment), antennas, 3);
  geometry.station_xyz_m = Coordinates<>(antenna_uvw_m(moment) + 3 * antennas, antennas, 3);
  geometry.source_lmn = Coordinates<>(chunk.polar_lmn, chunk.count, 3);
  if (chunk.gaussian_abc != nullptr) geometry.gaussian_abc = Coordinates<>(chunk.gaussian_abc, chunk.count, 3);
  geometry.inverse_wavelength_per_m = frequency_hz / light_speed_m_per_s;
  geometry.fractional_bandwidth = smearing_width_hz(observation) / frequency_hz;
  geometry.integration_s = smearing_s;
  geometry.declination_rad = std::atan2(declination.sin, declination.cos);
  geometry.earth_rate_rad_per_s = earth_rate_of(observation);

  const Stokes<const Real> stokes(fluxes_.data(), chunk.count, 4);
  Correlator<Real>& correlator = correlator_.value();
  const auto add_terms = [&](const auto& terms, const auto& totals) {
    if (observation.cross_correlations && antennas > 1) correlator.cross_correlate(terms, stokes, geometry, totals);
    if (observation.autocorrelations) correlator.auto_correlate(terms, stokes, totals, baseline_count(antennas));
  };
  if (plan_.method.elements == 1) {
    add_terms(ScalarJones<const Real>(jones_.data(), antennas, chunk.count), ScalarVisibilities<Real>(sums, pairs));
  } else {
    add_terms(MatrixJones<const Real>(jones_.data(), antennas, chunk.count, 2, 2),
              MatrixVisibilities<Real>(sums, pairs, 2, 2));
  }
}

template <class Real>
SumEachRow<Real> SceneSum<Real>::row_sum(const Moment& moment, const MomentRows<Real>& rows,
                                         const JonesJob<Real>& terms, Complex<Real>* sums) const {
  const Observation& observation = scene_.observation();
  const SkyChunk<Real>& chunk = terms.chunk;
  const math::SinCos<double> declination = polar_frame_of(moment).declination;
  const bool own_shapes = rows.off_centre && chunk.gaussian_abc != nullptr;
  return {rows.rows,
          rows.off_centre ? rows.off_centre->shift : Triple{},
          Triple{{0, declination.cos, declination.sin}},
          chunk.placed,
          own_shapes ? rows.off_centre->shapes : chunk.gaussian_abc,
          own_shapes ? chunk.indices : nullptr,
          static_cast<int>(chunk.count),
          terms.jones,
          plan_.method.kind == SumKind::shared_beam ? 0 : 4 * chunk.count,
          terms.stokes_jy,
          observation.polarisation == Polarisation::scalar,
          observation.smearing,
          channel_frequency_hz(observation, terms.channel) / light_speed_m_per_s,
          smearing_width_hz(observation) / light_speed_m_per_s,
          sums};
}

template class SceneSum<float>;
template class SceneSum<double>;

}  // namespace fringekit::detail
