// Predicts a tracked field without a beam, by RowPredictor.

#include <algorithm>
#include <optional>

#include "fringekit/astro/projection.hpp"
#include "fringekit/predict/rows.hpp"
#include "operators/predictors/correlation_mixer.hpp"
#include "operators/predictors/correlations.hpp"
#include "operators/predictors/sky_predictor.hpp"
#include "operators/scene/placed_sky.hpp"

namespace fringekit::detail {
namespace {

/// Sources that go in one call: all points or all Gaussians, and all with a formula or all with a table of fluxes.
template <class Real>
struct Batch {
  bool gaussians = false;
  bool tabulated = false;
  std::vector<const Source*> sources;
  Index terms = 0;

  StagedArray<double> lmn, abc, spectral_terms, reference_hz;
  StagedArray<SpectralModel> models;
  StagedArray<Real> stokes;
  Index table_sources = 0;  ///< Whose fluxes fit in the table at once.
  StagedArray<Real> table;
};

template <class Real>
class DirectPredictor final : public SkyPredictor<Real> {
 public:
  DirectPredictor(const RunExec& exec, const Sky& sky, const SkyPredictionSettings& settings)
      : exec_(exec),
        settings_(settings),
        sources_(std::ssize(sky.sources)),
        stokes_count_(std::any_of(sky.sources.begin(), sky.sources.end(), is_polarised) ? 4 : 1) {
    for (const Source& source : sky.sources) {
      const bool gaussian = source.shape.major_rad > 0, tabulated = !has_plain_spectrum(source);
      Batch<Real>& batch = batches_[(gaussian ? 1 : 0) + (tabulated ? 2 : 0)];
      batch.gaussians = gaussian;
      batch.tabulated = tabulated;
      batch.sources.push_back(&source);
      if (!tabulated) batch.terms = std::max<Index>(batch.terms, std::ssize(source.spectral_terms));
    }
  }

  // A run that ends in an exception may leave work queued that reads these arrays.
  ~DirectPredictor() override { exec_.fence(); }

  PredictorCosts costs(const RowSummary& part, Index memory_bytes) const override {
    constexpr MemoryUse both_sides{1, 1};
    constexpr Index coordinate = sizeof(double);
    const Index channels = std::ssize(part.header->frequency_hz);
    PredictorCosts costs;
    costs.fixed.device = RowPredictor<Real>::scratch_bytes({0, stokes_count_ == 4});
    for (const Batch<Real>& batch : batches_) {
      costs.fixed =
          costs.fixed + both_sides * (std::ssize(batch.sources) * (12 + batch.terms) * coordinate +
                                      table_sources(batch, channels, memory_bytes) * table_row_bytes(channels));
    }
    costs.per_row = MemoryUse{0, 4 * channels * Index{sizeof(Complex<Real>)}} + both_sides * (9 * coordinate) +
                    CorrelationMixer<Real>::row_bytes;
    costs.best_rows = best_block_rows(channels, sources_, Index{1} << 29, Index{1} << 21);
    return costs;
  }

  void start(const RowSummary& part, const FrameChange& turning, Index rows, Index memory_bytes) override {
    const VisibilityHeader& header = *part.header;
    const Direction centre = header.phase_centre.value_or(Direction{});
    const bool same_field = part_ != nullptr && centre.ra_rad == centre_.ra_rad && centre.dec_rad == centre_.dec_rad;
    centre_ = centre;
    part_ = &part;
    channels_ = std::ssize(header.frequency_hz);
    earth_.emplace(header);
    matrices_ = {};
    if (!predictor_) predictor_.emplace(exec_, PredictorShape{0, stokes_count_ == 4});
    if (!same_field) lowest_n_ = 1;
    for (Batch<Real>& batch : batches_) {
      if (!same_field) upload(batch, centre);
      batch.table = {};
      batch.table_sources = table_sources(batch, channels_, memory_bytes);
      batch.table = {exec_, "fluxes", batch.table_sources * channels_ * stokes_count_};
      if (batch.tabulated && !in_pieces(batch)) tabulate(batch, 0, batch.table_sources);
    }
    frequency_hz_ = {exec_, "frequencies", header.frequency_hz};
    width_hz_ = {exec_, "channel_widths", header.channel_width_hz};
    coordinates_ = {exec_, "rows", 9 * rows};
    matrices_ = allocate<Complex<Real>*>(exec_, "fringekit::predict::matrices", 4 * rows * channels_);
    instrument_.feed = has_circular_feeds(header) ? Feed::circular : Feed::linear;
    mixer_.emplace(exec_, part, turning, rows);
  }

  void add_to(const DeviceBlock<Real>& block) override {
    const Index count = std::ssize(block.rows);
    const PredictionRows<> rows = load_rows(block.rows);
    mixer_->load_rows(block.rows);
    const RowVisibilities<Real> vis(matrices_.data(), count, channels_, 2, 2);
    clear_cells(exec_, vis.data(), static_cast<Index>(vis.size()));
    ChannelTerms<Real> terms;
    if (settings_.smearing) terms.width_hz = Frequencies<>(width_hz_.device(), channels_);
    for (Batch<Real>& batch : batches_) {
      const Index all = std::ssize(batch.sources), most = batch.tabulated ? batch.table_sources : all;
      for (Index first = 0; first < all; first += most) {
        const Index sources = std::min(most, all - first);
        if (in_pieces(batch)) tabulate(batch, first, sources);
        terms.flux_factor =
            Array<const Real***>(batch.table.device(), batch.tabulated ? sources : 0, channels_, stokes_count_);
        predictor_->predict(components(batch, first, sources), instrument_, rows,
                            Frequencies<>(frequency_hz_.device(), channels_), vis, terms);
      }
    }
    mixer_->add_matrices(matrices_.data(), block);
  }

 private:
  Index table_row_bytes(Index channels) const { return channels * stokes_count_ * Index{sizeof(Real)}; }

  /// The two tables, each held on both sides, take up to half of the memory.
  Index table_sources(const Batch<Real>& batch, Index channels, Index memory_bytes) const {
    if (!batch.tabulated) return 0;
    const Index fit = std::max<Index>(memory_bytes / 8 / table_row_bytes(channels), 1);
    if (fit >= std::ssize(batch.sources)) return std::ssize(batch.sources);
    // Pieces that end where RowPredictor's tiles do leave the order of the sum as it is.
    constexpr Index tile = 1024;
    return fit < tile ? fit : fit - fit % tile;
  }

  static bool in_pieces(const Batch<Real>& batch) {
    return batch.tabulated && batch.table_sources < std::ssize(batch.sources);
  }

  void upload(Batch<Real>& batch, const Direction& centre) {
    std::vector<double> lmn, abc, terms(batch.sources.size() * batch.terms), reference_hz;
    std::vector<SpectralModel> models;
    std::vector<Real> stokes;
    for (const Source* source : batch.sources) {
      const Vector3 position = direction_cosines(source->direction, centre);
      lowest_n_ = std::min(lowest_n_, position[2]);
      lmn.insert(lmn.end(), position.begin(), position.end());
      if (batch.gaussians) {
        for (const double k : gaussian_coefficients(source->shape, source->direction, centre)) abc.push_back(k);
      }
      for (Index k = 0; k < stokes_count_; ++k)
        stokes.push_back(batch.tabulated ? 1 : static_cast<Real>(source->stokes_jy[k]));
      if (batch.terms == 0) continue;
      std::copy(source->spectral_terms.begin(), source->spectral_terms.end(), &terms[models.size() * batch.terms]);
      models.push_back(spectral_model(*source));
      // A flat source need have no reference frequency, but its padding of zeros is evaluated all the same.
      reference_hz.push_back(source->spectral_terms.empty() ? part_->header->frequency_hz[0]
                                                            : source->reference_frequency_hz);
    }
    batch.lmn = {exec_, "lmn", std::move(lmn)};
    batch.abc = {exec_, "gaussian_abc", std::move(abc)};
    batch.stokes = {exec_, "stokes", std::move(stokes)};
    batch.spectral_terms = {exec_, "spectral_terms", std::move(terms)};
    batch.models = {exec_, "spectral_models", std::move(models)};
    batch.reference_hz = {exec_, "reference_frequencies", std::move(reference_hz)};
  }

  /// The host fills the table while the device works on the last piece, which the upload waits for.
  void tabulate(Batch<Real>& batch, Index first, Index count) {
    std::vector<StokesFlux> spectrum(channels_);
    Real* next = batch.table.host();
    for (Index k = first; k < first + count; ++k) {
      flux_at(*batch.sources[k], part_->header->frequency_hz, spectrum);
      for (const StokesFlux& flux : spectrum) next = std::copy_n(flux.begin(), stokes_count_, next);
    }
    batch.table.upload(exec_);
    exec_.fence();
  }

  SkyComponents<Real> components(const Batch<Real>& batch, Index first, Index count) const {
    SkyComponents<Real> sky;
    sky.lmn = Coordinates<>(batch.lmn.device(3 * first), count, 3);
    sky.stokes = Stokes<const Real>(batch.stokes.device(stokes_count_ * first), count, stokes_count_);
    if (batch.gaussians) sky.gaussian_abc = Coordinates<>(batch.abc.device(3 * first), count, 3);
    if (batch.terms == 0) return sky;
    sky.spectral_terms =
        Array<const double***>(batch.spectral_terms.device(batch.terms * first), count, batch.terms, 1);
    sky.spectral_model = Array<const SpectralModel*>(batch.models.device(first), count);
    sky.reference_frequency_hz = Frequencies<>(batch.reference_hz.device(first), count);
    return sky;
  }

  PredictionRows<> load_rows(std::span<const VisibilityRow> rows) {
    // A source can set only if it is further from the phase centre than that ever is from the horizon.
    const double altitude_rad = part_->lowest_altitude_rad;
    const bool horizon =
        settings_.horizon && part_->has_horizon && (altitude_rad <= 0 || lowest_n_ < std::cos(altitude_rad));
    const Index count = std::ssize(rows);
    for (Index k = 0; k < count; ++k) {
      const Vector3 uvw = usable_uvw_m(rows[k]);
      std::copy(uvw.begin(), uvw.end(), coordinates_.host(3 * k));
      if (!horizon && !settings_.smearing) continue;
      const EarthAxes& earth = earth_->at(rows[k].time);
      const Triple turning = cross_product(to_triple(earth.pole), to_triple(uvw));
      for (int axis = 0; axis < 3; ++axis) {
        *coordinates_.host(3 * (count + k) + axis) = turning[axis] * earth_rate_rad_per_s * rows[k].integration_s;
        *coordinates_.host(3 * (2 * count + k) + axis) = earth.zenith[axis];
      }
    }
    coordinates_.upload(exec_, (horizon || settings_.smearing ? 9 : 3) * count);
    PredictionRows<> loaded;
    loaded.uvw_m = Coordinates<>(coordinates_.device(), count, 3);
    if (settings_.smearing) loaded.sweep_m = Coordinates<>(coordinates_.device(3 * count), count, 3);
    if (horizon) loaded.zenith = Coordinates<>(coordinates_.device(6 * count), count, 3);
    return loaded;
  }

  RunExec exec_;
  const SkyPredictionSettings& settings_;
  Index sources_;
  Index stokes_count_;  // The Stokes parameters that are summed.
  std::array<Batch<Real>, 4> batches_;
  std::optional<RowPredictor<Real>> predictor_;

  const RowSummary* part_ = nullptr;
  Direction centre_;
  Index channels_ = 0;
  double lowest_n_ = 1;
  std::optional<EarthTracker> earth_;
  Instrument<Real> instrument_;
  StagedArray<double> frequency_hz_, width_hz_;
  StagedArray<double> coordinates_;  // The rows' uvw, then their sweeps, then their zeniths.
  Array<Complex<Real>*> matrices_;
  std::optional<CorrelationMixer<Real>> mixer_;
};

}  // namespace

template <class Real>
std::unique_ptr<SkyPredictor<Real>> make_direct_predictor(const RunExec& exec, const Sky& sky,
                                                          const SkyPredictionSettings& settings) {
  return std::make_unique<DirectPredictor<Real>>(exec, sky, settings);
}

template std::unique_ptr<SkyPredictor<float>> make_direct_predictor(const RunExec&, const Sky&,
                                                                    const SkyPredictionSettings&);
template std::unique_ptr<SkyPredictor<double>> make_direct_predictor(const RunExec&, const Sky&,
                                                                     const SkyPredictionSettings&);

}  // namespace fringekit::detail
