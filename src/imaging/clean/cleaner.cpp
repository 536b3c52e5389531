#include "fringekit/imaging/cleaner.hpp"

#include <map>
#include <tuple>

#include "core/message.hpp"
#include "fringekit/core/detail/checks.hpp"
#include "imaging/clean/scale_search.hpp"
#include "imaging/clean/spectral_fit.hpp"
#include "imaging/clean/stopping.hpp"

namespace fringekit {
namespace detail {
namespace {

/// A pass lowers the peak to this fraction before another scale may have its turn, or before a full list is renewed.
constexpr double pass_depth = 0.8;

/// Components lift unlisted pixels above the goal, which can call for a long run of short passes. Their FFTs cost a CPU
/// so much that, after the first pass, its list goes down to this fraction of the goal where there is room.
template <class Exec>
constexpr double list_margin = is_host<Exec> ? 0.5 : 1;

/// A pass of more steps would be slow to notice an interruption.
constexpr Index most_steps_in_pass = 50'000;

/// The minor cycles give up after this many passes in turn that do not lower the peak.
constexpr int most_idle_passes = 30;

BandLayout psf_layout(const CleanShape& shape, const Scale& scale) {
  return {static_cast<int>(shape.bands), Index{4} * scale.reach * scale.reach};
}

}  // namespace

template <class Real, class Exec>
class CleanerState {
 public:
  CleanerState(const Exec& exec, const CleanShape& shape, const CleanSettings& settings)
      : exec_(exec),
        shape_(shape),
        size_(static_cast<int>(shape.size)),
        settings_(completed(settings)),
        chooses_auto_mask_(settings_.auto_mask && !settings.auto_mask),
        scales_(scales_of(shape, settings.multiscale)),
        convolver_(exec, shape, scales_),
        list_(exec, shape),
        spare_(allocate<Real**>(exec, "fringekit::Cleaner::spare", size_, size_)),
        search_(exec, scales_, convolver_, spare_),
        noise_samples_(allocate<double*>(exec, "fringekit::Cleaner::noise_samples", most_noise_samples)),
        band_tables_(allocate<Real*>(exec, "fringekit::Cleaner::band_tables", shape.bands * (1 + shape.bands))),
        psf_peaks_(shape.bands),
        psf_squares_(shape.bands),
        rule_(settings_, shape.accuracy) {
    for (const Scale& scale : scales_) {
      psfs_.push_back(allocate<Real*>(exec, "fringekit::Cleaner::psfs", psf_layout(shape, scale).size()));
      clear_cells(exec, psfs_.back().data(), static_cast<Index>(psfs_.back().size()));
    }
  }

  static Index bytes(const CleanShape& shape, const CleanSettings& settings) {
    const std::vector<Scale> scales = scales_of(shape, completed(settings).multiscale);
    Index reals = shape.size * shape.size + shape.bands * (1 + shape.bands);
    for (const Scale& scale : scales) reals += psf_layout(shape, scale).size();
    constexpr Index rounding_of_allocations = 1024;
    return reals * Index{sizeof(Real)} + ScaleSearch<Real, Exec>::bytes(shape.size) +
           most_noise_samples * Index{sizeof(double)} + Convolver<Real, Exec>::bytes(shape, scales) +
           PeakList<Real, Exec>::bytes(shape) + rounding_of_allocations;
  }

  void set_psf(Index band, const Array<const Real**, Exec>& psf) {
    require(band >= 0 && band < shape_.bands, "the PSF is of band ", band, "; expected 0 to ", shape_.bands - 1);
    require_shape("psf", psf, {2 * size_, 2 * size_});
    convolver_.set_psf(band, psf.data());
    psf_peaks_[band].clear();
    if (chooses_auto_mask_) psf_squares_[band] = mean_square(exec_, psf.data(), size_);
    for (int scale = 0; scale < std::ssize(scales_); ++scale) {
      const BandLayout layout = psf_layout(shape_, scales_[scale]);
      Real* const first = psfs_[scale].data() + layout.at(static_cast<int>(band), 0);
      if (scale == 0) copy_strided(exec_, psf.data(), 2 * size_, first, layout.lanes());
      if (scale > 0) convolver_.write_scale_psf(band, scale, scales_[scale].reach, first, layout.lanes());
      const auto peak = [&](double sigma) { return scale > 0 ? smoothed_peak(exec_, psf.data(), size_, sigma) : 1; };
      psf_peaks_[band].push_back({peak(scales_[scale].sigma), peak(std::sqrt(2.0) * scales_[scale].sigma)});
    }
  }

  void start(std::vector<CleanBand> bands, const Array<const std::uint8_t**, Exec>& mask, BandJoining joining) {
    require(std::ssize(bands) == shape_.bands, "there are ", bands.size(), " sub-bands; expected ", shape_.bands);
    if (mask.size() > 0) require_shape("mask", mask, {size_, size_});
    double total = 0;
    for (std::size_t band = 0; band < bands.size(); ++band) {
      const double weight = bands[band].weight;
      require(weight >= 0 && std::isfinite(weight), "sub-band ", band, " has a weight of ", weight,
              "; expected 0 or more");
      require(weight == 0 || !psf_peaks_[band].empty(), "sub-band ", band,
              " has no PSF; expected a call of set_psf first");
      total += weight;
    }
    for (CleanBand& band : bands) band.weight = total > 0 ? band.weight / total : 0;
    bands_ = std::move(bands);
    joins_squares_ = joining == BandJoining::root_mean_square && shape_.bands > 1;
    upload_band_tables();
    choose_gains();
    double mean_square_psf = 0;
    for (std::size_t band = 0; band < bands_.size(); ++band)
      mean_square_psf += bands_[band].weight * psf_squares_[band];
    if (chooses_auto_mask_) settings_.auto_mask = default_auto_mask(mean_square_psf);

    rule_ = StoppingRule(settings_, shape_.accuracy);
    state_ = {};
    measured_ = nullptr;
    components_.clear();
    if (!search_.start(bands_, joins_squares_, gains_, mask.size() > 0 ? mask.data() : nullptr))
      state_.stop = CleanStop::empty_mask;
    if (total == 0) state_.stop = CleanStop::no_data;
  }

  CleanState measure(const Array<const Real***, Exec>& residual) {
    require(!bands_.empty(), "the cleaner has no image; expected a call of start first");
    require_shape("residual", residual, {shape_.bands, size_, size_});
    search_.use_residual(residual.data());
    Background noise{0, sample_background(exec_, search_.mean(), noise_samples_).sigma};
    state_.noise_jy = noise.sigma;
    // The root of a sum of squares lies above 0 even in pure noise, so thresholds count from its median.
    if (joins_squares_) noise = sample_background(exec_, search_.joined(0), noise_samples_);
    search_.measure_scales(rule_.uses_mask());
    if (rule_.uses_mask() && rule_.mask_misses(search_.strongest(false).value, noise)) rule_.use_mask(false);
    measure_peak();
    if (state_.stop == CleanStop::not_yet) state_.stop = judge(noise);
    state_.is_auto_masked = rule_.uses_mask();
    measured_ = residual.data();
    return state_;
  }

  void clean(const Array<Real***, Exec>& residual, const Array<Real***, Exec>& model) {
    require_shape("residual", residual, {shape_.bands, size_, size_});
    const Real* const measured = std::exchange(measured_, nullptr);
    require(measured != nullptr, "the residual has not been measured; expected a call of measure first");
    require_shape("model", model, {shape_.bands, size_, size_});
    if (state_.stop != CleanStop::not_yet) return;
    if (residual.data() != measured) search_.use_residual(residual.data());
    const double goal = std::max(rule_.threshold(), (1 - settings_.major_gain) * state_.peak_jy);
    if (run_passes(goal, residual.data(), model.data()) && goal == rule_.threshold()) rule_.note_arrival();
    ++state_.major_cycles;
    exec_.fence();
  }

  std::vector<CleanComponent> components() const {
    std::vector<CleanComponent> all;
    for (const auto& [place, flux_jy] : components_) {
      const auto& [scale, row, column] = place;
      all.push_back({row, column, std::sqrt(std::log(256.0)) * scales_[scale].sigma, flux_jy});
    }
    return all;
  }

  void restore(const Array<const Real**, Exec>& model, const RestoringBeam& beam, const Array<Real**, Exec>& image) {
    require_shape("model", model, {size_, size_});
    require_shape("image", image, {size_, size_});
    require(beam.minor > 0 && beam.major > 0 && std::isfinite(beam.major + beam.minor + beam.angle_rad),
            "the restoring beam is ", beam.major, " by ", beam.minor, " pixels; expected more than 0");
    convolver_.restore(model.data(), beam, image.data());
  }

 private:
  /// The peak of a PSF that is convolved with a scale's Gaussian once, and twice.
  struct PsfPeaks {
    double once = 0;
    double twice = 0;
  };

  Index band_start(Index band) const { return band * size_ * size_; }

  void upload_band_tables() {
    const auto count = bands_.size();
    std::vector<Real> tables(count * (1 + count));
    for (std::size_t band = 0; band < count; ++band) {
      tables[band] = static_cast<Real>(bands_[band].weight);
      tables[count + band * count + band] = bands_[band].weight > 0 ? 1 : 0;
    }
    if (settings_.spectral_terms > 0 && count > 1 && !joins_squares_) {
      const double reference_hz = std::ranges::max(bands_, {}, &CleanBand::frequency_hz).frequency_hz;
      require(reference_hz > 0, "the sub-bands have no frequencies, which spectral terms need");
      const SpectralFit fit(bands_, settings_.spectral_terms, reference_hz);
      std::ranges::transform(fit.to_values, &tables[count], [](double value) { return static_cast<Real>(value); });
    }
    Kokkos::deep_copy(exec_, band_tables_, host_view(tables.data(), std::ssize(tables)));
    exec_.fence();
  }

  void choose_gains() {
    gains_.assign(scales_.size(), 0);
    for (std::size_t scale = 0; scale < scales_.size(); ++scale) {
      PsfPeaks mean;
      double strongest_response = 0;
      for (std::size_t band = 0; band < bands_.size(); ++band) {
        if (bands_[band].weight == 0) continue;
        mean.once += bands_[band].weight * psf_peaks_[band][scale].once;
        mean.twice += bands_[band].weight * psf_peaks_[band][scale].twice;
        strongest_response = std::max(strongest_response, psf_peaks_[band][scale].twice);
      }
      // Where no baseline is short enough for a scale, the data hardly limit the flux of its components.
      if (!(mean.once > 1e-6 && mean.twice > 0.1 * mean.once)) continue;
      // A band that alone has the shortest baselines must not lose more than its whole residual in one step.
      gains_[scale] = std::min(settings_.gain / mean.once, 1 / strongest_response);
    }
  }

  void measure_peak() {
    search_.measure_scales(rule_.uses_mask());
    state_.peak_jy = std::max(0.0, search_.strongest(rule_.uses_mask()).value);
  }

  CleanStop judge(const Background& noise) {
    CleanStop stop = rule_.judge(state_.peak_jy, noise);
    if (stop == CleanStop::threshold && rule_.makes_mask() && !components_.empty()) {
      rule_.use_mask(true);
      measure_peak();
      stop = rule_.judge(state_.peak_jy, noise);
    }
    state_.threshold_jy = rule_.threshold();
    if (stop == CleanStop::not_yet) stop = limit_reached();
    return stop != CleanStop::not_yet && rule_.has_grown(state_.peak_jy) ? CleanStop::diverged : stop;
  }

  CleanStop limit_reached() const {
    if (is_interrupted()) return CleanStop::interrupted;
    if (state_.components >= settings_.iterations) return CleanStop::iterations;
    return state_.major_cycles >= settings_.major_cycles ? CleanStop::major_cycles : CleanStop::not_yet;
  }

  bool is_interrupted() const { return settings_.should_stop && settings_.should_stop(); }

  /// Returns whether the peak came down to the goal.
  bool run_passes(double goal, Real* residual, Real* model) {
    double least_peak = HUGE_VAL;
    for (int idle_passes = 0; idle_passes < most_idle_passes && !is_interrupted();) {
      const ScalePeak strongest = search_.strongest(rule_.uses_mask());
      const int scale = strongest.scale;
      const double peak = strongest.value, bias = scales_[scale].bias;
      const bool is_first = least_peak == HUGE_VAL;
      if (peak <= (is_first ? 1 : threshold_slack) * goal) return true;
      if (peak > 2 * least_peak) return false;
      idle_passes = peak < least_peak ? 0 : idle_passes + 1;
      least_peak = std::min(least_peak, peak);

      const double wanted = scales_.size() > 1 ? std::max(goal, pass_depth * peak) : goal;
      const double lowest = is_first || wanted > goal ? wanted : list_margin<Exec> * goal;
      const double listed_above = list_.fill(search_.candidates(scale, rule_.uses_mask()), lowest / bias, peak / bias);
      const double depth = std::max(wanted / bias, std::min(listed_above, pass_depth * peak / bias));
      const Index steps = run_minor_cycle(scale, depth, 2 * peak / bias);
      // Only rounding can leave the peak above the goal with nothing to take.
      if (steps == 0) return true;
      const bool is_spent = state_.components >= settings_.iterations;
      // Pixels that were not listed may have risen, which matters only when the goal is the final one.
      const bool is_done =
          scales_.size() == 1 && listed_above <= goal && steps < most_steps_in_pass && goal > rule_.threshold();
      // The caller makes the residual afresh, so the last pass need not bring it up to date.
      move_components(scale, is_spent || is_done ? nullptr : residual, model);
      if (is_spent || is_done) return !is_spent;
    }
    // Scales that overlap can keep each other a little above the goal.
    return least_peak < 1.5 * goal;
  }

  Index run_minor_cycle(int scale, double threshold, double ceiling) {
    for (int band = 0; band < shape_.bands; ++band) {
      if (bands_[band].weight > 0) list_.read_residual(band, search_.smoothed_band(band, scale));
    }
    MinorCycleJob<Real> job{};
    job.psf = psfs_[scale].data();
    job.reach = scales_[scale].reach;
    job.weights = band_tables_.data();
    job.fit = band_tables_.data() + shape_.bands;
    job.joins_squares = joins_squares_;
    job.gain = static_cast<Real>(gains_[scale]);
    job.threshold = static_cast<Real>(threshold);
    job.ceiling = static_cast<Real>(ceiling);
    job.most_steps = std::min(most_steps_in_pass, settings_.iterations - state_.components);
    const Index steps = list_.run(job);
    state_.components += steps;
    return steps;
  }

  /// Moves the list's components to the model, and takes them out of `residual` unless that is null.
  void move_components(int scale, Real* residual, Real* model) {
    for (const TakenPixel& taken : list_.taken()) {
      std::vector<double>& flux_jy = components_[{scale, taken.pixel.row, taken.pixel.column}];
      flux_jy.resize(bands_.size());
      for (std::size_t band = 0; band < bands_.size(); ++band) {
        flux_jy[band] += taken.flux_jy[band];
        state_.flux_jy += bands_[band].weight * taken.flux_jy[band];
      }
    }
    list_.mark(static_cast<ScaleBits>(1 << scale), search_.visited());
    for (int band = 0; band < shape_.bands; ++band) {
      Real* const own_residual = residual != nullptr && bands_[band].weight > 0 ? residual + band_start(band) : nullptr;
      if (scale == 0) list_.add_flux(band, model + band_start(band));
      if (scale == 0 && own_residual == nullptr) continue;
      clear_cells(exec_, spare_.data(), static_cast<Index>(spare_.size()));
      list_.add_flux(band, spare_.data());
      if (scale == 0) convolver_.subtract_points(spare_.data(), band, own_residual);
      if (scale > 0) convolver_.move_to_model(spare_.data(), scale, band, own_residual, model + band_start(band));
    }
    search_.use_residual(residual);
  }

  Exec exec_;
  CleanShape shape_;
  int size_;
  CleanSettings settings_;
  bool chooses_auto_mask_;
  std::vector<Scale> scales_;
  Convolver<Real, Exec> convolver_;
  PeakList<Real, Exec> list_;
  Array<Real**, Exec> spare_;
  ScaleSearch<Real, Exec> search_;
  Array<double*, Exec> noise_samples_;
  Array<Real*, Exec> band_tables_;                // The minor cycle's weights, and then its fit.
  std::vector<Array<Real*, Exec>> psfs_;          // For the minor cycle at each scale.
  std::vector<std::vector<PsfPeaks>> psf_peaks_;  // (band, scale).
  std::vector<double> psf_squares_;               // (band).

  // The image in hand.
  std::vector<CleanBand> bands_;
  bool joins_squares_ = false;
  std::vector<double> gains_;  // For each scale; 0 for one that is not used.
  StoppingRule rule_;
  CleanState state_;
  const Real* measured_ = nullptr;  // The residual that has been measured, until it is cleaned.
  std::map<std::tuple<int, int, int>, std::vector<double>> components_;
};

}  // namespace detail

template <Precision Real, ExecutionSpace Exec>
Cleaner<Real, Exec>::Cleaner(const Exec& exec, const CleanShape& shape, const CleanSettings& settings)
    : state_(std::make_unique<detail::CleanerState<Real, Exec>>(exec, shape, settings)) {}

template <Precision Real, ExecutionSpace Exec>
Cleaner<Real, Exec>::~Cleaner() = default;

template <Precision Real, ExecutionSpace Exec>
Cleaner<Real, Exec>::Cleaner(Cleaner&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
Cleaner<Real, Exec>& Cleaner<Real, Exec>::operator=(Cleaner&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
Index Cleaner<Real, Exec>::scratch_bytes(const CleanShape& shape, const CleanSettings& settings) {
  return detail::CleanerState<Real, Exec>::bytes(shape, settings);
}

template <Precision Real, ExecutionSpace Exec>
void Cleaner<Real, Exec>::set_psf(Index band, const Array<const Real**, Exec>& psf) {
  const detail::Region region("fringekit::Cleaner::set_psf");
  state_->set_psf(band, psf);
}

template <Precision Real, ExecutionSpace Exec>
void Cleaner<Real, Exec>::start(const std::vector<CleanBand>& bands, const Array<const std::uint8_t**, Exec>& mask,
                                BandJoining joining) {
  state_->start(bands, mask, joining);
}

template <Precision Real, ExecutionSpace Exec>
CleanState Cleaner<Real, Exec>::measure(const Array<const Real***, Exec>& residual) {
  const detail::Region region("fringekit::Cleaner::measure");
  return state_->measure(residual);
}

template <Precision Real, ExecutionSpace Exec>
void Cleaner<Real, Exec>::clean(const Array<Real***, Exec>& residual, const Array<Real***, Exec>& model) {
  const detail::Region region("fringekit::Cleaner::clean");
  state_->clean(residual, model);
}

template <Precision Real, ExecutionSpace Exec>
std::vector<CleanComponent> Cleaner<Real, Exec>::components() const {
  return state_->components();
}

template <Precision Real, ExecutionSpace Exec>
void Cleaner<Real, Exec>::restore(const Array<const Real**, Exec>& model, const RestoringBeam& beam,
                                  const Array<Real**, Exec>& image) {
  const detail::Region region("fringekit::Cleaner::restore");
  state_->restore(model, beam, image);
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class Cleaner<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
