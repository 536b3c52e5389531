#pragma once

#include <algorithm>
#include <limits>

#include "core/background.hpp"
#include "fringekit/imaging/clean_settings.hpp"

namespace fringekit::detail {

/// A peak that has been cleaned to a threshold may stay this far above it. Each component raises some other pixels, and
/// the PSF holds exactly only at the centre, so chasing the last few would take many passes for no gain.
inline constexpr double threshold_slack = 1.1;

/// Throws InputError for settings that make no sense, and fills in the thresholds that they leave open.
CleanSettings completed(CleanSettings settings);

/// The default level of the automatic mask, for a PSF whose squared pixels have this mean over the image.
double default_auto_mask(double mean_square_psf);

/// Decides after each major cycle how deep to clean, and whether that depth has been reached.
class StoppingRule {
 public:
  /// `settings` are complete, and outlive it.
  StoppingRule(const CleanSettings& settings, double accuracy) : settings_(&settings), accuracy_(accuracy) {}

  /// Takes the peak of a new residual. The counts of iterations and cycles are left to the caller.
  CleanStop judge(double peak, const Background& noise);

  /// Whether a run that ends with this peak has made the image worse than the dirty one.
  bool has_grown(double peak) const { return peak > 1.1 * first_peak_; }

  /// Whether the mask is still being made, so that a `judge` that reaches the threshold ends only the first stage.
  bool makes_mask() const { return settings_->auto_mask && !uses_mask_; }
  bool uses_mask() const { return uses_mask_; }
  void use_mask(bool uses);

  /// Whether the noise has fallen so far since the mask was made that a peak outside it now stands out.
  bool mask_misses(double peak, const Background& noise) const {
    // Cleaning noise lowers it too, so a peak that noise could have made must not count.
    return peak > 1.25 * std::max(threshold_, noise.median + std::max(*settings_->auto_mask, 4.0) * noise.sigma);
  }

  /// What the last `judge` found.
  double threshold() const { return threshold_; }

  /// Notes that the minor cycles went all the way down to the threshold.
  void note_arrival() { has_arrived_ = true; }

 private:
  static constexpr double unknown = std::numeric_limits<double>::infinity();

  const CleanSettings* settings_;
  double accuracy_;
  bool uses_mask_ = false;
  double first_peak_ = unknown;
  double first_sigma_ = unknown;
  double least_peak_ = unknown;
  double threshold_ = 0;
  bool has_arrived_ = false;
  int arrivals_ = 0;     // Cycles in turn that arrived at a threshold which then held.
  int idle_cycles_ = 0;  // Cycles in turn that did not lower the peak.
};

}  // namespace fringekit::detail
