// Predicts through the simulator's beams. Each time of a block is an observation of one moment to the simulator, which
// gives every antenna's Jones terms; the phases come from the rows' own uvw.

#include <algorithm>
#include <numeric>
#include <optional>

#include "pipeline/predict/device_block.hpp"
#include "pipeline/simulate/antenna_beams.hpp"
#include "pipeline/simulate/checks.hpp"
#include "pipeline/simulate/terms.hpp"
#include "predict/quick_terms.hpp"

namespace fringekit::detail {
namespace {

struct BeamRow {
  Triple uvw_m;
  double integration_s;
  std::int32_t antenna1;
  std::int32_t antenna2;
  Index place;  ///< In the block.
};

/// A team adds a chunk of sources to one row of one channel, with neighbouring lanes on neighbouring sources.
template <class Real>
struct SumThroughBeams {
  using Policy = Kokkos::TeamPolicy<PredictExec>;
  static constexpr int lanes = is_host<PredictExec> ? 1 : 32;

  const BeamRow* rows;
  const PlacedSource* placed;
  const double* gaussian_abc;
  int sources;
  const Complex<Real>* jones;  ///< (antenna, source, 2, 2).
  const Real* stokes_jy;
  PolarFrame frame;
  double per_m;
  double width_per_m;  ///< 0 without smearing, as is the next.
  double turn_per_s;
  Index row_stride;
  Complex<Real>* matrices;  ///< Of this channel in the first row.

  KOKKOS_INLINE_FUNCTION void operator()(const Policy::member_type& team) const {
    const BeamRow row = rows[team.league_rank()];
    const Triple uvw_m = frame.vector(row.uvw_m);
    const double turn = turn_per_s * row.integration_s * per_m;
    const Triple sweep = cross_product({{0, turn * frame.declination.cos, turn * frame.declination.sin}}, uvw_m);
    Matrix2<double> sum{};
    for (int s = team.team_rank(); s < sources; s += lanes) {
      const Triple offset = placed[s].offset;
      const double path_m = inner(uvw_m, offset);
      Real factor = 1;
      if (gaussian_abc != nullptr) {
        const double exponent = envelope_exponent(load_triple(gaussian_abc, s), uvw_m[0] * per_m, uvw_m[1] * per_m);
        factor = Kokkos::exp(static_cast<Real>(-exponent));
      }
      if (turn_per_s > 0) {
        factor *= quick_smearing(static_cast<Real>(path_m * width_per_m), static_cast<Real>(inner(sweep, offset)));
      }
      const math::SinCos<Real> phasor = quick_phasor<Real>(path_m, per_m);
      const Real* const flux = stokes_jy + 4 * s;
      const Matrix2<Real> term = Complex<Real>(factor * phasor.cos, factor * phasor.sin) *
                                 (load_matrix(jones, Index{row.antenna1} * sources + s) *
                                  brightness<Real>(Feed::linear, flux[0], flux[1], flux[2], flux[3]) *
                                  adjoint(load_matrix(jones, Index{row.antenna2} * sources + s)));
      sum = sum + converted<double>(term);
    }
    Complex<double> totals[4];
    store_matrix(totals, 0, sum);
    for (int k = 0; k < 4; ++k) {
      double real = totals[k].real(), imag = totals[k].imag();
      team.team_reduce(Kokkos::Sum<double>(real));
      team.team_reduce(Kokkos::Sum<double>(imag));
      if (team.team_rank() == 0) matrices[row.place * row_stride + k] += converted<Real>(Complex<double>(real, imag));
    }
  }
};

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
  BeamPredictor(const Sky& sky, const SkyPredictionSettings& settings) : sky_(sky), settings_(settings) {}

  // A run that ends in an exception may leave work queued that reads these arrays.
  ~BeamPredictor() override { exec_.fence(); }

  BlockCosts plan(const PartSurvey& part, Index memory_bytes) const override {
    constexpr Index complex = sizeof(Complex<Real>), both_sides = 2;
    const Index channels = std::ssize(part.header->frequency_hz);
    Simulation simulation = simulation_of(part);
    for (const IndexRun& run : even_runs(part.header->frequency_hz)) {
      tune(simulation.observation, *part.header, run);
      check_instrument(simulation, precision);
    }
    const Scene scene(simulation, sky_);
    const BlockPlan plan = plan_of(scene, channels, memory_bytes);
    const BeamBytes beams = AntennaBeams<Real>::bytes(scene, plan.method);
    const Index terms = 4 + (plan.method.array_factors ? plan.window_channels() : 0);
    BlockCosts costs;
    costs.fixed_bytes =
        beams.kept + beams.upload + plan.method.chunk * (scene.antennas() * terms * complex + 256) +
        both_sides * (scene.sources() * (Index{sizeof(CatalogueSource)} + 8 * (plan.method.spectral_terms + 6)) +
                      plan.method.tabulated_sources * plan.channels * 2 * complex);
    costs.row_bytes =
        DeviceBlock<Real>::row_bytes(*part.header) + 4 * channels * complex + both_sides * Index{sizeof(BeamRow)};
    // The beams are evaluated again for each block that holds a part of a time.
    costs.best_rows = std::max(best_block_rows(channels, scene.sources(), Index{1} << 26), 32 * scene.antennas());
    return costs;
  }

  void start(const PartSurvey& part, Index rows, Index memory_bytes) override {
    tuned_.reset();
    block_ = {};
    matrices_ = {};
    header_ = part.header;
    memory_bytes_ = memory_bytes;
    simulation_ = simulation_of(part);
    runs_ = even_runs(header_->frequency_hz);
    rows_ = {exec_, "rows", rows};
    matrices_ = allocate<Complex<Real>*>(exec_, "fringekit::predict::matrices", 4 * rows * channels());
    const bool circular = has_circular_feeds(*header_), exchanged = feeds_are_exchanged(simulation_, *header_);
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
          stokes_jy(allocate<Real*>(owner.exec_, "fringekit::predict::stokes", 4 * plan.method.chunk)) {
      beams.reserve(plan);
      sky.reserve(plan);
    }

    Scene scene;
    BlockPlan plan;
    AntennaBeams<Real> beams;
    PlacedSky<Real> sky;
    Array<Complex<Real>*> jones;
    Array<Real*> stokes_jy;
  };

  Index channels() const { return std::ssize(header_->frequency_hz); }

  Simulation simulation_of(const PartSurvey& part) const {
    const VisibilityHeader& header = *part.header;
    Simulation simulation;
    simulation.telescope = header.telescope;
    simulation.beams = settings_.beams;
    // The file's X is the dipole that points east, which the header calls y.
    for (Beam& beam : simulation.beams) {
      if (header.feeds_renamed && has_dipoles(beam)) std::get<ApertureArray>(beam).element.swap_xy = true;
    }
    std::vector<Antenna>& antennas = simulation.telescope.antennas;
    require(settings_.antennas.empty() || settings_.antennas.size() == antennas.size(), "the settings have ",
            settings_.antennas.size(), " antennas; expected none, or the file's ", antennas.size());
    for (std::size_t k = 0; k < antennas.size(); ++k) {
      // Such a row of a Measurement Set only keeps the antennas' numbers apart.
      if (antennas[k].itrf_m == Vector3{}) antennas[k].itrf_m = header.telescope.centre_itrf_m;
      if (!settings_.antennas.empty()) {
        antennas[k].type = settings_.antennas[k].type;
        antennas[k].feed_angle_rad = settings_.antennas[k].feed_angle_rad;
      }
      const int index = beam_index(simulation, antennas[k]);
      require(index >= 0 && index < beam_count(simulation), "antenna '", antennas[k].name, "' has no beam");
      // Dipoles and tabulated fields have their own angles.
      const Beam& beam = beam_at(simulation, index);
      if (has_dipoles(beam) || std::holds_alternative<FieldBeam>(beam) || std::holds_alternative<NoBeam>(beam)) {
        antennas[k].feed_angle_rad = 0;
      }
    }
    Observation& observation = simulation.observation;
    observation.drift = !header.phase_centre;
    observation.phase_centre = header.phase_centre.value_or(Direction{});
    observation.earth = header.earth;
    observation.polarisation = has_circular_feeds(header) ? Polarisation::circular : Polarisation::linear;
    observation.horizon_clip = settings_.horizon && part.has_horizon;
    observation.start = part.first_time;
    // So short that its start is its middle.
    observation.integration_s = 1e-12;
    observation.times = 1;
    observation.smearing = false;
    observation.autocorrelations = true;
    return simulation;
  }

  static void tune(Observation& observation, const VisibilityHeader& header, const IndexRun& run) {
    const double* const hz = &header.frequency_hz[run.first];
    observation.first_frequency_hz = hz[0];
    observation.channel_width_hz = run.count > 1 ? hz[1] - hz[0] : hz[0];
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

  std::vector<Snapshot> load_rows(std::span<const VisibilityRow> rows) {
    std::vector<Index> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    const auto time_of = [&](Index k) { return std::pair(rows[k].time.day, rows[k].time.fraction); };
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return time_of(a) < time_of(b); });
    std::vector<Snapshot> snapshots;
    for (Index k = 0; k < std::ssize(order); ++k) {
      const VisibilityRow& row = rows[order[k]];
      *rows_.host(k) = {to_triple(row.uvw_m), row.integration_s, row.antenna1, row.antenna2, order[k]};
      if (k == 0 || time_of(order[k]) != time_of(order[k - 1])) snapshots.push_back({row.time, {k, 0}});
      ++snapshots.back().rows.count;
    }
    rows_.upload(exec_);
    return snapshots;
  }

  /// `loaded` counts from `first_channel`, where the tuned run starts.
  void add_snapshot(const Snapshot& snapshot, Index first_channel, const IndexRun& loaded) {
    Tuned& tuned = tuned_.value();
    simulation_.observation.start = snapshot.time;
    const Moment moment = tuned.scene.moment(0);
    if (moment.risen.empty()) return;
    exec_.fence();
    tuned.beams.load({&moment, 1}, loaded);
    tuned.sky.load_times({&moment, 1});
    const Index span = tuned.plan.method.window, end = loaded.first + loaded.count;
    for (Index first = loaded.first; first < end; first += span - first % span) {
      const IndexRun window{first, std::min(span - first % span, end - first)};
      tuned.beams.start_window(moment, window);
      for (const IndexRun& sources : tuned.sky.chunks(moment)) {
        const SkyChunk<Real> chunk = tuned.sky.place(moment, sources);
        const Responder<Real> responder = tuned.beams.start_chunk(moment, chunk);
        for (Index channel = window.first; channel < window.first + window.count; ++channel) {
          tuned.beams.start_channel(moment, chunk, channel);
          queue_jones_terms<Real>(exec_,
                                  {responder, chunk, nullptr, channel, 4, tuned.jones.data(), tuned.stokes_jy.data()});
          sum(tuned, snapshot.rows, polar_frame_of(moment), chunk, first_channel + channel);
        }
      }
    }
  }

  void sum(const Tuned& tuned, const IndexRun& rows, const PolarFrame& frame, const SkyChunk<Real>& chunk,
           Index channel) const {
    using Kernel = SumThroughBeams<Real>;
    const double width_hz = settings_.smearing ? header_->channel_width_hz[channel] : 0;
    Kokkos::parallel_for(
        "fringekit::predict::sum_through_beams",
        typename Kernel::Policy(exec_, static_cast<int>(rows.count), Kernel::lanes),
        Kernel{rows_.device(rows.first), chunk.placed, chunk.gaussian_abc, static_cast<int>(chunk.count),
               tuned.jones.data(), tuned.stokes_jy.data(), frame, header_->frequency_hz[channel] / light_speed_m_per_s,
               width_hz / light_speed_m_per_s, settings_.smearing ? earth_rate_rad_per_s : 0, 4 * channels(),
               matrices_.data() + 4 * channel});
  }

  PredictExec exec_;
  const Sky& sky_;
  const SkyPredictionSettings& settings_;
  const VisibilityHeader* header_ = nullptr;
  Index memory_bytes_ = 0;
  Simulation simulation_;  // The scene follows its changes of time.
  std::vector<IndexRun> runs_;
  std::optional<Tuned> tuned_;
  StagedArray<BeamRow> rows_;
  Array<Complex<Real>*> matrices_;
  DeviceBlock<Real> block_;
};

}  // namespace

template <class Real>
std::unique_ptr<BlockPredictor<Real>> make_beam_predictor(const Sky& sky, const SkyPredictionSettings& settings) {
  return std::make_unique<BeamPredictor<Real>>(sky, settings);
}

template std::unique_ptr<BlockPredictor<float>> make_beam_predictor(const Sky&, const SkyPredictionSettings&);
template std::unique_ptr<BlockPredictor<double>> make_beam_predictor(const Sky&, const SkyPredictionSettings&);

}  // namespace fringekit::detail
