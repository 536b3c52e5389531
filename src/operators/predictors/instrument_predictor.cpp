// Predicts through the simulator's own sum. Each of a block's times is a moment of a scene, which gives the beams,
// the feeds and the horizon; the phases come from the rows' own uvw.

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <set>

#include "astro/oskar.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/astro/time.hpp"
#include "operators/drawn/scene_task.hpp"
#include "operators/drawn/sky_sum.hpp"
#include "operators/predictors/channel_runs.hpp"
#include "operators/predictors/correlation_mixer.hpp"
#include "operators/predictors/file_instrument.hpp"
#include "operators/predictors/sky_predictor.hpp"
#include "operators/scene/checks.hpp"
#include "operators/scene/ionosphere_checks.hpp"

namespace fringekit::detail {
namespace {

/// Whether the header calls the first feed of the Jones terms y, as it may once x has been made north.
bool feeds_are_exchanged(const Simulation& simulation, const VisibilityHeader& header) {
  const auto* const field = std::get_if<FieldBeam>(&beam_of(simulation, simulation.telescope.antennas.front()));
  // OSKAR writes the same feed angles for every kind of station, so its first feed is the file's X whatever they say.
  if (field == nullptr) return simulation.observation.conventions == Conventions::oskar && header.feeds_renamed;
  const double file_angle_rad = header.telescope.antennas.front().feed_angle_rad;
  return std::abs(std::sin(field->feed_angle_rad - file_angle_rad)) > 0.9;
}

/// Whether the scene has another centre than the rows' phases.
bool is_off_centre(const Simulation& simulation, const VisibilityHeader& header) {
  return header.phase_centre && (simulation.observation.drift || header.pointing);
}

/// The widths and times that the configuration smears over, in place of the file's own.
Observation configured(const SkyPredictionSettings& settings) {
  return settings.simulation ? settings.simulation->observation : Observation{};
}

std::vector<IndexRun> runs_of(const RowSummary& window, const SkyPredictionSettings& settings, FloatWidth precision) {
  return even_channel_runs(window, settings.smearing && !configured(settings).smearing_width_hz, precision);
}

Simulation simulation_for(const RowSummary& window, const SkyPredictionSettings& settings,
                          const InstrumentErrors& errors) {
  Simulation simulation = simulation_of(window, settings);
  errors.add_ionosphere(simulation);
  if (errors.has_pointing_errors() && !simulation.pointing_errors) {
    simulation.pointing_errors.emplace().offset_rad.resize(simulation.telescope.antennas.size());
  }
  return simulation;
}

void take_channels(Observation& observation, const VisibilityHeader& header, const IndexRun& run,
                   const SkyPredictionSettings& settings) {
  const double* const hz = &header.frequency_hz[run.first];
  // A caller's own source need not state a width.
  const double width_hz = run.first < std::ssize(header.channel_width_hz) ? header.channel_width_hz[run.first] : 0;
  observation.first_frequency_hz = hz[0];
  // A lone channel's width says how near a gain table must come.
  observation.channel_width_hz =
      run.count > 1 ? channel_step_hz(header.frequency_hz, run) : std::min(width_hz > 0 ? width_hz : 1, hz[0]);
  observation.channels = run.count;
  observation.smearing = settings.smearing;
  observation.smearing_width_hz = configured(settings).smearing_width_hz.value_or(std::abs(width_hz));
}

/// The scene's u, v and w along the rows' own.
Axes scene_axes(const Simulation& simulation, const VisibilityHeader& header, const Moment& moment) {
  if (!is_off_centre(simulation, header)) return {};
  const Direction &centre = header.phase_centre.value(), &pointing = simulation.observation.phase_centre;
  const Axes rows_in_icrs = tangent_axes(centre.ra_rad, centre.dec_rad);
  if (!simulation.observation.drift) {
    return project_each(rows_in_icrs, tangent_axes(pointing.ra_rad, pointing.dec_rad));
  }
  return moment.frame ? project_each(moment.frame->uvw_axes(centre), moment.uvw)
                      : project_each(rows_in_icrs, moment.uvw_in_catalogue);
}

RowGeometryKinds geometry_of(const RowSummary& window, const Simulation& simulation) {
  return {!window.regular_times.empty(), window.regular_times.size() < window.times.size(),
          is_off_centre(simulation, *window.header)};
}

/// The rows of a block that share a time.
struct Integration {
  JulianDate time;
  double lst_rad;
  double smearing_s;
  IndexRun rows;  ///< In the order of their times.
};

template <class Real>
class InstrumentPredictor final : public SkyPredictor<Real> {
 public:
  InstrumentPredictor(const RunExec& exec, const Sky& sky, const DrawnSky& drawn, const SkyPredictionSettings& settings,
                      InstrumentErrors errors)
      : exec_(exec), sky_(sky), drawn_(drawn), settings_(settings), errors_(std::move(errors)) {}

  // A run that ends in an exception may leave work queued that reads these arrays.
  ~InstrumentPredictor() override { exec_.fence(); }

  PredictorCosts costs(const RowSummary& window, Index memory_bytes) const override {
    const Index channels = std::ssize(window.header->frequency_hz);
    Simulation simulation = simulation_for(window, settings_, errors_);
    InstrumentErrors errors = errors_;
    PredictorCosts costs;
    std::set<Index> lengths;
    for (const IndexRun& run : runs_of(window, settings_, precision)) {
      take_channels(simulation.observation, *window.header, run, settings_);
      errors.set_channels(simulation.observation);
      errors.check(simulation, precision);
      check_instrument(simulation, precision);
      // A short run can need more than a long one, since it makes Jones terms where that folds in a shared beam.
      if (!lengths.insert(run.count).second) continue;
      const Scene scene(simulation, sky_);
      const BlockPlan plan = plan_of(scene, window, memory_bytes);
      costs.fixed.device = std::max(costs.fixed.device, SumBytes(scene, plan.method, precision).peak(plan));
    }
    costs.per_row = MemoryUse{sizeof(Baseline) + sizeof(Index), sizeof(Baseline)} + CorrelationMixer<Real>::row_bytes +
                    MemoryUse{0, 4 * channels * Index{sizeof(Complex<Real>)}};
    // The sum goes time by time, so small blocks cost nothing, as long as they hold whole times.
    costs.best_rows = std::max(best_block_rows(channels, std::ssize(sky_.sources), Index{1} << 26, Index{1} << 18),
                               window.rows_per_time);
    if (!window.in_time_order) costs.best_rows = window.header->rows;
    if (!drawn_) return costs;
    costs.fixed = costs.fixed + drawn_.memory();
    costs.per_row.device += SkySum<Real>::drawn_row_bytes(drawn_, channels);
    costs.best_rows = window.in_time_order ? std::max(drawn_.best_rows(), window.rows_per_time) : window.header->rows;
    costs.best_cache_bytes = drawn_.best_cache_bytes();
    costs.least_rows = drawn_.best_rows();
    costs.loads_once_in_block = false;
    costs.memory_advice = drawn_.memory_advice();
    return costs;
  }

  void start(const RowSummary& window, const FrameChange& turning, Index rows, Index memory_bytes) override {
    state_.reset();
    matrices_ = {};
    window_ = &window;
    memory_bytes_ = memory_bytes;
    block_rows_ = rows;
    simulation_ = simulation_for(window, settings_, errors_);
    runs_ = runs_of(window, settings_, precision);
    rows_ = {exec_, "baselines", rows};
    matrices_ = allocate<Complex<Real>*>(exec_, "fringekit::predict::matrices", 4 * rows * channels());
    const bool exchanged = feeds_are_exchanged(simulation_, header());
    gains_exchanged_ = exchanged != header().feeds_renamed;
    mixer_.emplace(exec_, window, turning, rows, exchanged);
    start_run(runs_.front());
  }

  void fill_cache(Index bytes) override { state_.value().sum.fill_cache(bytes); }

  void add_to(const DeviceBlock<Real>& block) override {
    const std::vector<Integration> integrations = sort_by_time(block.rows);
    mixer_->load_rows(block.rows);
    clear_cells(exec_, matrices_.data(), 4 * std::ssize(block.rows) * channels());
    for (const IndexRun& run : runs_) {
      ChannelRunState& state = runs_.size() > 1 ? start_run(run) : state_.value();
      const auto at_once = static_cast<std::size_t>(state.plan.times);
      for (std::size_t first = 0; first < integrations.size(); first += at_once) {
        add_integrations(block.rows,
                         std::span(integrations).subspan(first, std::min(at_once, integrations.size() - first)), run,
                         state);
      }
    }
    mixer_->add_matrices(matrices_.data(), block);
  }

 private:
  static constexpr FloatWidth precision = is_single<Real> ? FloatWidth::single_precision : FloatWidth::double_precision;

  /// The simulator's objects for one run of evenly spaced channels.
  struct ChannelRunState {
    explicit ChannelRunState(InstrumentPredictor& owner)
        : scene(owner.simulation_, owner.sky_),
          plan(owner.plan_of(scene, *owner.window_, owner.memory_bytes_)),
          sum(owner.exec_, scene, owner.drawn_, plan, owner.block_rows_, owner.gains_source()),
          shapes(owner.exec_, "shapes", owner.shapes_about_phase_centre(scene)) {}

    Scene scene;
    BlockPlan plan;
    SkySum<Real> sum;
    StagedArray<double> shapes;
  };

  ChannelRunState& start_run(const IndexRun& run) {
    state_.reset();
    take_channels(simulation_.observation, header(), run, settings_);
    errors_.set_channels(simulation_.observation);
    return state_.emplace(*this);
  }

  const VisibilityHeader& header() const { return *window_->header; }
  Index channels() const { return std::ssize(header().frequency_hz); }
  bool is_off_centre() const { return detail::is_off_centre(simulation_, header()); }

  /// As many channels and then times at once as a quarter of the memory holds.
  BlockPlan plan_of(const Scene& scene, const RowSummary& window, Index memory_bytes) const {
    const Index most_times =
        std::max<Index>(64, drawn_.best_rows() * std::ssize(window.times) / window.header->rows + 2);
    BlockPlan plan{choose_method(scene, precision, geometry_of(window, scene.simulation())), 1, 1};
    const SumBytes bytes(scene, plan.method, precision);
    const Index room = memory_bytes / 4, channel_bytes = bytes.per_channel + bytes.per_slice;
    plan.channels = std::clamp<Index>(room / (channel_bytes + bytes.per_window_channel + bytes.per_span_channel), 1,
                                      scene.observation().channels);
    if (plan.channels >= plan.method.window) {
      plan.channels = std::clamp<Index>(room / channel_bytes, 1, scene.observation().channels);
    }
    if (plan.channels < scene.observation().channels) {
      // A group of channels that two blocks share is computed twice. Its size is a power of 2.
      plan.channels -= plan.channels % std::min<Index>(plan.method.group, std::bit_floor<std::uint64_t>(plan.channels));
    }
    plan.times = std::clamp<Index>(room / 4 / (bytes.per_time + plan.channels * bytes.per_slice), 1,
                                   std::min<Index>(most_times, std::ssize(window.times)));
    return plan;
  }

  /// A Gaussian lies in the plane of the phase centre, as it does without a beam. Empty if the scene's plane is that.
  std::vector<double> shapes_about_phase_centre(const Scene& scene) const {
    std::vector<double> shapes;
    for (Index k = 0; is_off_centre() && k < scene.sources(); ++k) {
      const Source& source = scene.source(k);
      const auto abc = gaussian_coefficients(source.shape, source.direction, header().phase_centre.value());
      shapes.insert(shapes.end(), abc.begin(), abc.end());
    }
    return shapes;
  }

  typename SceneSum<Real>::Gains gains_source() const {
    if (!errors_.has_gains()) return {};
    return [this](const Moment& moment) {
      std::vector<std::complex<double>> gains = errors_.gains(row_times_[moment.index], loaded_.first, loaded_.count);
      for (std::size_t k = 0; k < gains.size(); k += 2) {
        // In scalar mode the simulator takes the first feed's.
        if (is_scalar(settings_)) gains[k + 1] = gains[k];
        if (gains_exchanged_) std::swap(gains[k], gains[k + 1]);
      }
      return gains;
    };
  }

  double smearing_s(const VisibilityRow& row) const {
    if (!settings_.smearing) return 0;
    const double own_s = row.integration_s;
    return settings_.simulation ? settings_.simulation->observation.smearing_time_s.value_or(own_s) : own_s;
  }

  std::vector<Integration> sort_by_time(std::span<const VisibilityRow> rows) {
    order_.resize(rows.size());
    std::iota(order_.begin(), order_.end(), 0);
    const auto key_of = [&](Index k) { return key_of_time(rows[k].time); };
    if (!std::ranges::is_sorted(order_, {}, key_of)) std::ranges::stable_sort(order_, {}, key_of);
    std::vector<Integration> integrations;
    for (Index k = 0; k < std::ssize(order_); ++k) {
      const VisibilityRow& row = rows[order_[k]];
      if (k == 0 || !is_same_time(row.time, integrations.back().time)) {
        integrations.push_back({row.time, row.centre.lst_rad, 0, {k, 0}});
      }
      if (is_placed(row)) integrations.back().smearing_s = smearing_s(row);
      ++integrations.back().rows.count;
    }
    return integrations;
  }

  /// OSKAR's sidereal time follows from the time alone, so in a drift scan that is moved to give the row's own.
  JulianDate time_of(const Integration& integration) const {
    const bool oskar = simulation_.observation.conventions == Conventions::oskar;
    if (!oskar || header().phase_centre || integration.lst_rad == 0) return integration.time;
    const double lst_rad =
        oskar_sidereal_time_rad(integration.time) + to_geodetic(header().telescope.centre_itrf_m).longitude_rad;
    return add_seconds(integration.time, std::remainder(integration.lst_rad - lst_rad, 2 * pi) / earth_rate_rad_per_s);
  }

  Moment moment_of(const Scene& scene, Index index, const Integration& integration) const {
    Moment moment = scene.moment_at(index, time_of(integration));
    if (simulation_.pointing_errors) {
      moment.pointing_offset_rad = simulation_.pointing_errors->offset_rad;
      errors_.add_pointing_errors(integration.time, moment.pointing_offset_rad);
    }
    for (const Vector3& uvw_m : window_->antenna_uvw_at(integration.time)) {
      const Vector3 error_m = scene.uvw_error_m(moment, std::ssize(moment.antenna_uvw_m));
      moment.antenna_uvw_m.push_back({uvw_m[0] + error_m[0], uvw_m[1] + error_m[1], uvw_m[2] + error_m[2]});
    }
    return moment;
  }

  /// Fills in the host's side of the integration's baselines, and gives the shift of `OffCentre`.
  Triple place_rows(std::span<const VisibilityRow> rows, const Integration& integration, const Scene& scene,
                    const Moment& moment) {
    const PolarFrame frame = polar_frame_of(moment);
    const Axes to_scene = scene_axes(simulation_, header(), moment);
    const bool off_centre = is_off_centre();
    const double earth_rate = earth_rate_of(simulation_.observation);
    std::vector<Vector3> error_m(scene.antennas());
    for (Index antenna = 0; antenna < scene.antennas(); ++antenna)
      error_m[antenna] = scene.uvw_error_m(moment, antenna);
    for (Index k = integration.rows.first; k < integration.rows.first + integration.rows.count; ++k) {
      const VisibilityRow& row = rows[order_[k]];
      const auto [lower, higher] = std::minmax(row.antenna1, row.antenna2);
      Vector3 own_m = usable_uvw_m(row);
      for (double& metres : own_m) metres = row.antenna1 > row.antenna2 ? -metres : metres;
      Vector3 uvw_m = project(to_scene, own_m);
      for (int axis = 0; axis < 3; ++axis) uvw_m[axis] += error_m.at(lower)[axis] - error_m.at(higher)[axis];
      const Vector3& plane_m = off_centre ? own_m : uvw_m;
      *rows_.host(k) = {
          frame.vector(to_triple(uvw_m)),       smearing_s(row) * earth_rate, {plane_m[0], plane_m[1]}, lower, higher,
          static_cast<std::int32_t>(order_[k]), row.antenna1 > row.antenna2};
    }
    const Triple w = frame.vector(to_triple(transposed(to_scene).z));
    return {{-w[0], -w[1], (simulation_.observation.drift ? 0 : 1) - w[2]}};
  }

  void add_integrations(std::span<const VisibilityRow> rows, std::span<const Integration> integrations,
                        const IndexRun& run, ChannelRunState& state) {
    std::vector<Moment> moments;
    std::vector<Triple> shifts;
    row_times_.clear();
    // The last upload may still be reading the baselines.
    exec_.fence();
    for (const Integration& integration : integrations) {
      row_times_.push_back(integration.time);
      moments.push_back(moment_of(state.scene, std::ssize(moments), integration));
      shifts.push_back(place_rows(rows, integration, state.scene, moments.back()));
    }
    const IndexRun& last = integrations.back().rows;
    rows_.upload(exec_, last.first + last.count - integrations.front().rows.first, integrations.front().rows.first);
    for (Index first = 0; first < run.count; first += state.plan.channels) {
      loaded_ = {first, std::min(state.plan.channels, run.count - first)};
      state.sum.load(moments, loaded_);
      std::vector<MomentRows<Real>> rows_of_moments;
      for (const Moment& moment : moments) {
        const Integration& integration = integrations[moment.index];
        const OffCentre centre{shifts[moment.index], state.shapes.device()};
        rows_of_moments.push_back({rows_.device(integration.rows.first), integration.rows.count, integration.smearing_s,
                                   is_off_centre() ? std::optional(centre) : std::nullopt,
                                   matrices_.data() + 4 * (run.first + first), 4 * channels(), 4});
      }
      state.sum.add(moments, rows_of_moments);
    }
  }

  RunExec exec_;
  const Sky& sky_;
  const DrawnSky& drawn_;
  const SkyPredictionSettings& settings_;
  InstrumentErrors errors_;

  const RowSummary* window_ = nullptr;
  Index memory_bytes_ = 0;
  Index block_rows_ = 0;
  Simulation simulation_;         // Its channels are those of the run in hand.
  bool gains_exchanged_ = false;  // Whether the file's first feed is the second of the Jones terms.
  std::vector<IndexRun> runs_;
  std::optional<ChannelRunState> state_;
  std::optional<CorrelationMixer<Real>> mixer_;
  StagedArray<Baseline> rows_;
  Array<Complex<Real>*> matrices_;

  std::vector<Index> order_;           // The block's rows, by time.
  std::vector<JulianDate> row_times_;  // Of the loaded moments.
  IndexRun loaded_{};                  // Channels, within the run.
};

}  // namespace

std::optional<DrawingTask> instrument_drawing_task(const RowSummary& window, const SkyPredictionSettings& settings,
                                                   const InstrumentErrors& errors, FloatWidth precision) {
  const VisibilityHeader& header = *window.header;
  Simulation simulation = simulation_for(window, settings, errors);
  const std::vector<IndexRun> runs = runs_of(window, settings, precision);
  // Each run of even channels sets the instrument up afresh for every block, and would have to draw the sky again.
  if (runs.size() > 1 || !SceneTask::can_draw(simulation)) return std::nullopt;
  Observation& observation = simulation.observation;
  take_channels(observation, header, runs.front(), settings);
  observation.smearing_time_s = configured(settings).smearing_time_s.value_or(window.longest_integration_s);
  check_instrument(simulation, precision);

  const Sky empty;
  const Scene scene(simulation, empty);
  SceneTask gathered(scene, header.rows, window.in_time_order ? std::ssize(window.times) : 0, precision,
                     geometry_of(window, simulation));
  // The rows were measured along their own w and zenith, from which the scene's may lean.
  EarthTracker earth(header);
  double w_lean = 0, zenith_lean = 0;
  for (const JulianDate& time : window.times) {
    const Moment moment = scene.moment_at(0, time);
    gathered.add(moment);
    const Axes to_rows = transposed(scene_axes(simulation, header, moment));
    const Vector3 zenith = project(to_rows, project(moment.uvw, scene.centre_site().z));
    w_lean = std::max(w_lean, distance_between(project(to_rows, {0, 0, 1}), {0, 0, 1}));
    zenith_lean = std::max(zenith_lean, distance_between(zenith, earth.at(time).zenith));
  }
  const double longest_m = window.longest_baseline_m;
  DrawingTask task = gathered.finish(longest_m, window.largest_w_m + longest_m * w_lean,
                                     window.largest_height_m + longest_m * zenith_lean);
  if (header.phase_centre && is_off_centre(simulation, header)) task.origin = task.position_of(*header.phase_centre);
  return task;
}

void check_screen_coverage(const Sky& sky, const std::vector<RowSummary>& windows,
                           const SkyPredictionSettings& settings, const InstrumentErrors& errors) {
  ScreenFaults faults{};
  for (const RowSummary& window : windows) {
    Simulation simulation = simulation_for(window, settings, errors);
    take_channels(simulation.observation, *window.header, {0, 1}, settings);
    check_instrument(simulation, FloatWidth::double_precision);
    const Scene scene(simulation, sky);
    ScreenCoverage coverage(scene);
    for (const JulianDate& time : window.times) coverage.add(scene.moment_at(0, time), faults);
    if (&window == &windows.back()) coverage.give_warnings(faults);
  }
}

template <class Real>
std::unique_ptr<SkyPredictor<Real>> make_instrument_predictor(const RunExec& exec, const Sky& sky,
                                                              const DrawnSky& drawn,
                                                              const SkyPredictionSettings& settings,
                                                              InstrumentErrors errors) {
  return std::make_unique<InstrumentPredictor<Real>>(exec, sky, drawn, settings, std::move(errors));
}

template std::unique_ptr<SkyPredictor<float>> make_instrument_predictor(const RunExec&, const Sky&, const DrawnSky&,
                                                                        const SkyPredictionSettings&, InstrumentErrors);
template std::unique_ptr<SkyPredictor<double>> make_instrument_predictor(const RunExec&, const Sky&, const DrawnSky&,
                                                                         const SkyPredictionSettings&,
                                                                         InstrumentErrors);

}  // namespace fringekit::detail
