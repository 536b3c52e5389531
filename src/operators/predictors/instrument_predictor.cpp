// Predicts through the simulator's beams. Each time of a block is an observation of one moment to the simulator, which
// gives every antenna's Jones terms; the phases come from the rows' own uvw.

#include <algorithm>
#include <numeric>
#include <optional>

#include "astro/oskar.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/astro/time.hpp"
#include "operators/predictors/file_instrument.hpp"
#include "operators/scene/antenna_beams.hpp"
#include "operators/scene/checks.hpp"
#include "operators/scene/row_sum.hpp"

namespace fringekit::detail {
namespace {

/// The simulator's channels are evenly spaced, so a window is taken in runs that are.
std::vector<IndexRun> even_runs(const std::vector<double>& hz) {
  std::vector<IndexRun> runs;
  for (Index first = 0, end = 0; first < std::ssize(hz); first = end) {
    end = first + 1;
    const double step = end < std::ssize(hz) ? hz[end] - hz[first] : 0;
    while (step != 0 && std::abs(step) < std::min(hz[first], hz[first + 1]) && end < std::ssize(hz) &&
           std::abs(hz[first] + static_cast<double>(end - first) * step - hz[end]) < 1e-11 * hz[end]) {
      ++end;
    }
    runs.push_back({first, end - first});
  }
  return runs;
}

/// Whether the file calls the first feed of a tabulated field y, as it does once x has been made north.
bool feeds_are_exchanged(const Simulation& simulation, const VisibilityHeader& header) {
  const auto* const field = std::get_if<FieldBeam>(&beam_of(simulation, simulation.telescope.antennas.front()));
  const double file_angle_rad = header.telescope.antennas.front().feed_angle_rad;
  return field != nullptr && std::abs(std::sin(field->feed_angle_rad - file_angle_rad)) > 0.9;
}

template <class Real>
class BeamPredictor final : public BlockPredictor<Real> {
 public:
  BeamPredictor(const Sky& sky, const SkyPredictionSettings& settings, InstrumentErrors errors)
      : sky_(sky), settings_(settings), errors_(std::move(errors)) {}

  // A run that ends in an exception may leave work queued that reads these arrays.
  ~BeamPredictor() override { exec_.fence(); }

  BlockCosts plan(const RowSummary& part, Index memory_bytes) const override {
    constexpr Index complex = sizeof(Complex<Real>), both_sides = 2;
    const Index channels = std::ssize(part.header->frequency_hz);
    Simulation simulation = moment_of(part);
    InstrumentErrors errors = errors_;
    for (const IndexRun& run : even_runs(part.header->frequency_hz)) {
      tune(simulation.observation, *part.header, run);
      errors.set_channels(simulation.observation);
      errors.check(simulation, precision);
      check_instrument(simulation, precision);
    }
    const Scene scene(simulation, sky_);
    const BlockPlan plan = plan_of(scene, channels, memory_bytes);
    const BeamBytes beams = AntennaBeams<Real>::bytes(scene, plan.method);
    const Index terms = 4 + (plan.method.array_factors ? plan.window_channels() : 0);
    BlockCosts costs;
    costs.fixed_bytes =
        beams.kept + beams.upload + plan.method.chunk * (scene.antennas() * terms * complex + 256) +
        both_sides * (scene.sources() * (Index{sizeof(CatalogueSource)} + 8 * (plan.method.spectral_terms + 9)) +
                      (errors.has_gains() ? 2 * plan.channels * scene.antennas() * (complex + 16) : 0) +
                      plan.method.tabulated_sources * plan.channels * 2 * complex);
    costs.row_bytes =
        DeviceBlock<Real>::row_bytes(*part.header) + 4 * channels * complex + both_sides * Index{sizeof(BeamRow)};
    // The beams are evaluated again for each block that holds a part of a time.
    costs.best_rows = std::max(best_block_rows(channels, scene.sources(), Index{1} << 26), 32 * scene.antennas());
    if (!part.in_time_order) costs.best_rows = part.header->rows;
    return costs;
  }

  void start(const RowSummary& part, Index rows, Index memory_bytes) override {
    tuned_.reset();
    block_ = {};
    matrices_ = {};
    header_ = part.header;
    memory_bytes_ = memory_bytes;
    simulation_ = moment_of(part);
    if (simulation_.pointing_errors) beam_offsets_rad_ = simulation_.pointing_errors->offset_rad;
    const auto is_misplaced = [](const Antenna& antenna) { return antenna.position_error_m != Vector3{}; };
    const bool misplaced = std::ranges::any_of(simulation_.telescope.antennas, is_misplaced);
    position_errors_m_ = {exec_, "position_errors", misplaced ? 3 * std::ssize(simulation_.telescope.antennas) : 0};
    runs_ = even_runs(header_->frequency_hz);
    rows_ = {exec_, "rows", rows};
    matrices_ = allocate<Complex<Real>*>(exec_, "fringekit::predict::matrices", 4 * rows * channels());
    const bool circular = has_circular_feeds(*header_), exchanged = feeds_are_exchanged(simulation_, *header_);
    gains_exchanged_ = exchanged != header_->feeds_renamed && !is_scalar();
    block_ = {exec_, *header_, rows, [circular, exchanged](Correlation each) {
                Mixture mixture = matrix_mixture(each, circular);
                if (exchanged) std::reverse(mixture.begin(), mixture.end());
                return mixture;
              }};
  }

  void predict(std::span<const VisibilityRow> rows, std::span<std::complex<Real>> vis) override {
    const std::vector<Snapshot> snapshots = load_rows(rows);
    Kokkos::deep_copy(exec_, matrices_, Complex<Real>());
    for (const IndexRun& run : runs_) {
      if (!tuned_ || runs_.size() > 1) {
        exec_.fence();
        tuned_.reset();
        tune(simulation_.observation, *header_, run);
        errors_.set_channels(simulation_.observation);
        tuned_.emplace(*this, run);
      }
      for (Index first = 0; first < run.count; first += tuned_->plan.channels) {
        const IndexRun loaded{first, std::min(tuned_->plan.channels, run.count - first)};
        exec_.fence();
        tuned_->sky.load_channels(loaded);
        for (const Snapshot& snapshot : snapshots) add_snapshot(snapshot, run.first, loaded);
      }
    }
    block_.clear();
    block_.add(matrices_.data(), std::ssize(rows), 0, channels());
    block_.copy_to(vis);
  }

 private:
  static constexpr FloatWidth precision = is_single<Real> ? FloatWidth::single_precision : FloatWidth::double_precision;

  struct Snapshot {
    JulianDate time;
    double lst_rad;
    IndexRun rows;
  };

  /// The simulator's objects for one run of channels.
  struct Tuned {
    Tuned(const BeamPredictor& owner, const IndexRun& run)
        : scene(owner.simulation_, owner.sky_),
          plan(plan_of(scene, run.count, owner.memory_bytes_)),
          beams(owner.exec_, scene, plan.method),
          sky(owner.exec_, scene, plan.method),
          jones(allocate<Complex<Real>*>(owner.exec_, "fringekit::predict::jones",
                                         4 * scene.antennas() * plan.method.chunk)),
          stokes_jy(allocate<Real*>(owner.exec_, "fringekit::predict::stokes", 4 * plan.method.chunk)),
          gains(owner.exec_, "gains", owner.errors_.has_gains() ? 2 * plan.channels * scene.antennas() : 0),
          shapes(owner.exec_, "shapes", owner.shapes_about_phase_centre(scene)) {
      beams.reserve(plan);
      sky.reserve(plan);
    }

    Scene scene;
    BlockPlan plan;
    AntennaBeams<Real> beams;
    PlacedSky<Real> sky;
    Array<Complex<Real>*> jones;
    Array<Real*> stokes_jy;
    StagedArray<Complex<Real>> gains;  ///< (loaded channel, antenna, feed), at one time.
    StagedArray<double> shapes;
  };

  Index channels() const { return std::ssize(header_->frequency_hz); }

  bool is_scalar() const { return simulation_.observation.polarisation == Polarisation::scalar; }
  bool is_oskar() const { return simulation_.observation.conventions == Conventions::oskar; }

  /// Whether the scene has another centre than the rows' phases.
  bool is_off_centre() const { return header_->phase_centre && (simulation_.observation.drift || header_->pointing); }

  /// With room for the pointing errors, which are put in for each time.
  Simulation moment_of(const RowSummary& part) const {
    Simulation simulation = simulation_of(part, settings_);
    if (errors_.has_pointing_errors() && !simulation.pointing_errors) {
      simulation.pointing_errors.emplace().offset_rad.resize(simulation.telescope.antennas.size());
    }
    return simulation;
  }

  /// A Gaussian lies in the plane of the phase centre, as it does without a beam. Empty if the scene's plane is that.
  std::vector<double> shapes_about_phase_centre(const Scene& scene) const {
    std::vector<double> shapes;
    for (Index k = 0; is_off_centre() && k < scene.sources(); ++k) {
      const Source& source = scene.source(k);
      const auto abc = gaussian_coefficients(source.shape, source.direction, header_->phase_centre.value());
      shapes.insert(shapes.end(), abc.begin(), abc.end());
    }
    return shapes;
  }

  static void tune(Observation& observation, const VisibilityHeader& header, const IndexRun& run) {
    const double* const hz = &header.frequency_hz[run.first];
    observation.first_frequency_hz = hz[0];
    // A lone channel's width says how near a gain table must come. A caller's own source need not state one.
    const double width_hz = run.first < std::ssize(header.channel_width_hz) ? header.channel_width_hz[run.first] : 0;
    observation.channel_width_hz = run.count > 1 ? hz[1] - hz[0] : std::min(width_hz > 0 ? width_hz : 1, hz[0]);
    observation.channels = run.count;
  }

  static BlockPlan plan_of(const Scene& scene, Index channels, Index memory_bytes) {
    BlockPlan plan{choose_method(scene, precision), 1, channels};
    Method& method = plan.method;
    method.kind = SumKind::matrix_terms;
    method.elements = 4;
    method.feeds_after_sum = false;
    method.first_beam_antenna = 0;
    method.beam_antennas = scene.antennas();
    method.chunk = is_host<PredictExec> ? 256 : 4096;
    method.window = array_factor_group;
    const Index channel_bytes = std::max<Index>(method.tabulated_sources, 1) * 8 * Index{sizeof(Real)};
    plan.channels = std::clamp<Index>(memory_bytes / 4 / channel_bytes, 1, channels);
    return plan;
  }

  const Observation& configured_observation() const {
    return settings_.simulation ? settings_.simulation->observation : simulation_.observation;
  }

  std::vector<Snapshot> load_rows(std::span<const VisibilityRow> rows) {
    std::vector<Index> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    const auto key_of = [&](Index k) { return std::pair(rows[k].time.day, rows[k].time.fraction); };
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return key_of(a) < key_of(b); });
    std::vector<Snapshot> snapshots;
    const Observation& configured = configured_observation();
    for (Index k = 0; k < std::ssize(order); ++k) {
      const VisibilityRow& row = rows[order[k]];
      const double smearing_s = configured.smearing_time_s.value_or(row.integration_s);
      *rows_.host(k) = {to_triple(row.uvw_m), smearing_s, row.antenna1, row.antenna2, order[k]};
      if (k == 0 || key_of(order[k]) != key_of(order[k - 1])) {
        snapshots.push_back({row.time, row.centre.lst_rad, {k, 0}});
      }
      ++snapshots.back().rows.count;
    }
    rows_.upload(exec_);
    return snapshots;
  }

  /// OSKAR's sidereal time follows from the time alone, so in a drift scan that is moved to give the row's own.
  JulianDate time_of(const Snapshot& snapshot) const {
    if (!is_oskar() || header_->phase_centre || snapshot.lst_rad == 0) return snapshot.time;
    const double lst_rad =
        oskar_sidereal_time_rad(snapshot.time) + to_geodetic(header_->telescope.centre_itrf_m).longitude_rad;
    return add_seconds(snapshot.time, std::remainder(snapshot.lst_rad - lst_rad, 2 * pi) / earth_rate_rad_per_s);
  }

  /// The scene's u, v and w along the rows' own.
  Axes scene_axes(const Moment& moment) const {
    if (!is_off_centre()) return {};
    const Direction &centre = header_->phase_centre.value(), &pointing = simulation_.observation.phase_centre;
    const Axes rows_in_icrs = tangent_axes(centre.ra_rad, centre.dec_rad);
    if (!simulation_.observation.drift)
      return project_each(rows_in_icrs, tangent_axes(pointing.ra_rad, pointing.dec_rad));
    return moment.frame ? project_each(moment.frame->uvw_axes(centre), moment.uvw)
                        : project_each(rows_in_icrs, moment.uvw_in_catalogue);
  }

  RowsInScene place_rows(const Moment& moment) {
    const PolarFrame frame = polar_frame_of(moment);
    const auto in_polar_frame = [&](const Vector3& vector) { return frame.vector(to_triple(vector)); };
    const Axes rows = transposed(scene_axes(moment));
    const Triple u = in_polar_frame(rows.x), v = in_polar_frame(rows.y), w = in_polar_frame(rows.z);
    const bool zenith = simulation_.observation.drift;
    const Triple shift = is_off_centre() ? Triple{{-w[0], -w[1], (zenith ? 0 : 1) - w[2]}} : Triple{};
    if (position_errors_m_.device_or_null() != nullptr) {
      Index index = 0;
      for (const Antenna& antenna : simulation_.telescope.antennas) {
        store_triple(position_errors_m_.host(), index++, in_polar_frame(project(moment.uvw, antenna.position_error_m)));
      }
      position_errors_m_.upload(exec_);
    }
    return {{{{u[0], v[0], w[0]}}, {{u[1], v[1], w[1]}}, {{u[2], v[2], w[2]}}},
            shift,
            {{0, frame.declination.cos, frame.declination.sin}},
            position_errors_m_.device_or_null()};
  }

  void load_errors(Tuned& tuned, const JulianDate& time, const IndexRun& loaded) {
    if (simulation_.pointing_errors) {
      simulation_.pointing_errors->offset_rad = beam_offsets_rad_;
      errors_.add_pointing_errors(time, simulation_.pointing_errors->offset_rad);
    }
    if (!errors_.has_gains()) return;
    const std::vector<std::complex<double>> gains = errors_.gains(time, loaded.first, loaded.count);
    for (Index k = 0; k < std::ssize(gains); ++k) {
      // In scalar mode the simulator takes the first feed's.
      const Index from = is_scalar() ? k - k % 2 : gains_exchanged_ ? k ^ 1 : k;
      *tuned.gains.host(k) = converted<Real>(Complex<double>(gains[from]));
    }
    tuned.gains.upload(exec_);
  }

  /// `loaded` counts from `first_channel`, where the tuned run starts.
  void add_snapshot(const Snapshot& snapshot, Index first_channel, const IndexRun& loaded) {
    Tuned& tuned = tuned_.value();
    const Moment moment = tuned.scene.moment_at(0, time_of(snapshot));
    if (moment.risen.empty()) return;
    exec_.fence();
    const RowsInScene geometry = place_rows(moment);
    load_errors(tuned, snapshot.time, loaded);
    tuned.beams.load({&moment, 1}, loaded);
    tuned.sky.load_times({&moment, 1});
    const Index span = tuned.plan.method.window, end = loaded.first + loaded.count;
    for (Index first = loaded.first; first < end; first += span - first % span) {
      const IndexRun window{first, std::min(span - first % span, end - first)};
      tuned.beams.start_window(moment, window);
      for (const IndexRun& sources : tuned.sky.chunks(moment)) {
        const SkyChunk<Real> chunk = tuned.sky.place(moment, sources);
        const BeamEvaluator<Real> evaluator = tuned.beams.start_chunk(moment, chunk);
        for (Index channel = window.first; channel < window.first + window.count; ++channel) {
          tuned.beams.start_channel(moment, chunk, channel);
          queue_jones_terms<Real>(exec_,
                                  {evaluator, chunk, nullptr, channel, 4, tuned.jones.data(), tuned.stokes_jy.data()});
          const Index first_gain = 2 * (channel - loaded.first) * tuned.scene.antennas();
          sum(tuned, snapshot.rows, geometry, chunk, tuned.gains.device_or_null(first_gain), first_channel + channel);
        }
      }
    }
  }

  void sum(const Tuned& tuned, const IndexRun& rows, const RowsInScene& geometry, const SkyChunk<Real>& chunk,
           const Complex<Real>* gains, Index channel) const {
    using Kernel = SumThroughBeams<Real>;
    const double per_m = header_->frequency_hz[channel] / light_speed_m_per_s;
    const double width_hz =
        settings_.smearing ? configured_observation().smearing_width_hz.value_or(header_->channel_width_hz[channel])
                           : 0;
    const double turn_per_s = !settings_.smearing ? 0 : is_oskar() ? oskar_earth_rate_rad_per_s : earth_rate_rad_per_s;
    const BaselineFilter& filter = simulation_.observation.filter;
    const double unit_m = filter.in_metres ? 1 : 1 / per_m;
    const bool own_shapes = is_off_centre();
    Kokkos::parallel_for(
        "fringekit::predict::sum_through_beams",
        typename Kernel::Policy(exec_, static_cast<int>(rows.count), Kernel::lanes),
        Kernel{rows_.device(rows.first), geometry, chunk.placed,
               own_shapes && chunk.gaussian_abc != nullptr ? tuned.shapes.device() : chunk.gaussian_abc,
               own_shapes ? chunk.indices : nullptr, static_cast<int>(chunk.count), tuned.jones.data(),
               tuned.stokes_jy.data(), gains, is_scalar(), filter.shortest * unit_m, filter.longest * unit_m, per_m,
               width_hz / light_speed_m_per_s, turn_per_s, 4 * channels(), matrices_.data() + 4 * channel});
  }

  PredictExec exec_;
  const Sky& sky_;
  const SkyPredictionSettings& settings_;
  InstrumentErrors errors_;
  const VisibilityHeader* header_ = nullptr;
  Index memory_bytes_ = 0;
  Simulation simulation_;  // The scene follows its changes of pointing.
  std::vector<std::array<double, 2>> beam_offsets_rad_;
  StagedArray<double> position_errors_m_;
  bool gains_exchanged_ = false;  // Whether the file's first feed is the second of the Jones terms.
  std::vector<IndexRun> runs_;
  std::optional<Tuned> tuned_;
  StagedArray<BeamRow> rows_;
  Array<Complex<Real>*> matrices_;
  DeviceBlock<Real> block_;
};

}  // namespace

template <class Real>
std::unique_ptr<BlockPredictor<Real>> make_beam_predictor(const Sky& sky, const SkyPredictionSettings& settings,
                                                          InstrumentErrors errors) {
  return std::make_unique<BeamPredictor<Real>>(sky, settings, std::move(errors));
}

template std::unique_ptr<BlockPredictor<float>> make_beam_predictor(const Sky&, const SkyPredictionSettings&,
                                                                    InstrumentErrors);
template std::unique_ptr<BlockPredictor<double>> make_beam_predictor(const Sky&, const SkyPredictionSettings&,
                                                                     InstrumentErrors);

}  // namespace fringekit::detail
