#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "imaging/clean/convolver.hpp"
#include "imaging/clean/image_sums.hpp"

namespace fringekit::detail {

/// The strongest pixel of the residual at one scale, times the scale's bias. It is -1 if there is none.
struct ScalePeak {
  double value = -1;
  int scale = 0;
  bool is_current = false;
};

/// Joins the bands of a residual, smooths it to each scale, and finds the scale whose peak is strongest. It keeps what
/// it has worked out until the residual changes. `in_auto_mask` limits a search to the pixels that are marked in
/// `visited`.
template <class Real, class Exec>
class ScaleSearch {
 public:
  /// `scales` and `convolver` outlive it. It overwrites the image `spare`, which others may use between its calls.
  ScaleSearch(const Exec& exec, const std::vector<Scale>& scales, Convolver<Real, Exec>& convolver,
              Array<Real**, Exec> spare)
      : exec_(exec),
        scales_(scales),
        convolver_(convolver),
        spare_(std::move(spare)),
        joined_(allocate<Real**>(exec, "fringekit::Cleaner::joined", spare_.extent(0), spare_.extent(1))),
        allowed_(allocate<ScaleBits*>(exec, "fringekit::Cleaner::allowed", spare_.size())),
        visited_(allocate<ScaleBits*>(exec, "fringekit::Cleaner::visited", spare_.size())) {}

  static Index bytes(Index size) { return size * size * Index{sizeof(Real) + 2 * sizeof(ScaleBits)}; }

  /// Begins an image, and returns whether `mask`, which may be null, allows any pixel. A scale whose gain is 0 is left
  /// out.
  bool start(const std::vector<CleanBand>& bands, bool joins_squares, const std::vector<double>& gains,
             const std::uint8_t* mask) {
    bands_ = bands;
    joins_squares_ = joins_squares;
    gains_ = gains;
    clear_cells(exec_, visited_.data(), pixels());
    return allow_pixels(exec_, mask, allowed_);
  }

  /// Where components have been put, which becomes the automatic mask.
  ScaleBits* visited() const { return visited_.data(); }

  /// Forgets what was worked out from the residual before it changed.
  void use_residual(const Real* residual) {
    residual_ = residual;
    joined_scale_ = -1;
    has_mean_spectrum_ = false;
    for (std::vector<ScalePeak>& peaks : peaks_) {
      peaks.resize(scales_.size());
      for (ScalePeak& peak : peaks) peak.is_current = false;
    }
  }

  /// The weighted mean of the bands, however they are joined. It holds until the next call.
  const Array<Real**, Exec>& mean() {
    joined_scale_ = joins_squares_ ? -1 : 0;
    bool is_first = true;
    for (Index band = 0; band < std::ssize(bands_); ++band) {
      const auto weight = static_cast<Real>(bands_[band].weight);
      if (weight > 0) add_image(exec_, residual_ + band * pixels(), weight, std::exchange(is_first, false), joined_);
    }
    if (is_first) clear_cells(exec_, joined_.data(), pixels());
    return joined_;
  }

  /// The joined bands, smoothed to a scale. It holds until another scale is asked for.
  const Array<Real**, Exec>& joined(int scale) {
    if (joined_scale_ == scale) return joined_;
    if (joins_squares_) {
      clear_cells(exec_, joined_.data(), pixels());
      for (Index band = 0; band < std::ssize(bands_); ++band) {
        const auto weight = static_cast<Real>(bands_[band].weight);
        if (weight > 0) add_in_quadrature(exec_, smoothed_band(band, scale), weight, joined_);
      }
    } else if (scale == 0) {
      mean();
    } else {
      if (!std::exchange(has_mean_spectrum_, true)) convolver_.take_to_smooth(joined(0).data());
      convolver_.smooth(scale, joined_.data());
    }
    joined_scale_ = scale;
    return joined_;
  }

  /// One band at a scale. It holds until the next call, or until `spare` is used.
  const Real* smoothed_band(Index band, int scale) {
    if (scale == 0) return residual_ + band * pixels();
    if (bands_.size() == 1) return joined(scale).data();
    has_mean_spectrum_ = false;
    convolver_.take_to_smooth(residual_ + band * pixels());
    convolver_.smooth(scale, spare_.data());
    return spare_.data();
  }

  Candidates<Real, Exec> candidates(int scale, bool in_auto_mask) {
    return {joined(scale).data(),  in_auto_mask ? visited_.data() : allowed_.data(),
            joined_.extent_int(0), static_cast<ScaleBits>(1 << scale),
            scales_[scale].border, scales_[scale].stride};
  }

  /// Brings the peak of every scale up to date. One smoothing serves both searches.
  void measure_scales(bool in_auto_mask_too) {
    for (int scale = 0; scale < std::ssize(scales_); ++scale) {
      measure(scale, false);
      if (in_auto_mask_too) measure(scale, true);
    }
  }

  /// A pass seldom raises the peak of another scale, so an old peak is measured again only if it would win.
  ScalePeak strongest(bool in_auto_mask) {
    while (true) {
      const std::vector<ScalePeak>& peaks = peaks_[in_auto_mask ? 1 : 0];
      const auto best = std::ranges::max_element(peaks, {}, &ScalePeak::value);
      if (best->is_current) return *best;
      measure(static_cast<int>(best - peaks.begin()), in_auto_mask);
    }
  }

 private:
  Index pixels() const { return static_cast<Index>(joined_.size()); }

  void measure(int scale, bool in_auto_mask) {
    ScalePeak& peak = peaks_[in_auto_mask ? 1 : 0][scale];
    if (peak.is_current) return;
    peak = {gains_[scale] > 0 ? scales_[scale].bias * peak_of(exec_, candidates(scale, in_auto_mask)) : -1, scale,
            true};
  }

  Exec exec_;
  const std::vector<Scale>& scales_;
  Convolver<Real, Exec>& convolver_;
  Array<Real**, Exec> spare_;
  Array<Real**, Exec> joined_;
  Array<ScaleBits*, Exec> allowed_;
  Array<ScaleBits*, Exec> visited_;

  // The image in hand.
  std::vector<CleanBand> bands_;
  bool joins_squares_ = false;
  std::vector<double> gains_;

  // The residual in hand.
  const Real* residual_ = nullptr;
  int joined_scale_ = -1;
  bool has_mean_spectrum_ = false;
  std::array<std::vector<ScalePeak>, 2> peaks_;  // In all that is allowed, and in the automatic mask.
};

}  // namespace fringekit::detail
