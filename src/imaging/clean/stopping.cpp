#include "imaging/clean/stopping.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/message.hpp"

namespace fringekit::detail {

// An image holds about 1 / mean_square_psf independent values. Where those are few, even a lone source is only a few
// times as high as its own sidelobes, so the level is put just above the largest that noise is expected to reach.
double default_auto_mask(double mean_square_psf) {
  return std::clamp(std::sqrt(std::max(0.0, -2 * std::log(mean_square_psf))) + 0.5, 2.0, 4.0);
}

CleanSettings completed(CleanSettings settings) {
  if (!settings.threshold_jy && !settings.auto_threshold) {
    settings.auto_mask = settings.auto_mask.value_or(default_auto_mask(0));
    settings.auto_threshold = 1;
  }
  const auto require_fraction = [](const char* name, double value) {
    require(value > 0 && value <= 1, "the ", name, " is ", value, "; expected more than 0, and at most 1");
  };
  const auto require_size = [](const char* name, auto value) {
    require(value >= 0 && std::isfinite(value), "the ", name, " is ", value, "; expected 0 or more");
  };
  require_fraction("gain", settings.gain);
  require_fraction("major cycles' gain", settings.major_gain);
  require_size("limit on iterations", settings.iterations);
  require_size("limit on major cycles", settings.major_cycles);
  require_size("number of spectral terms", settings.spectral_terms);
  require_size("threshold", settings.threshold_jy.value_or(0));
  require_size("automatic threshold", settings.auto_threshold.value_or(0));
  require_size("automatic mask's level", settings.auto_mask.value_or(0));
  require(settings.auto_mask.value_or(HUGE_VAL) > settings.auto_threshold.value_or(0), "the automatic mask is at ",
          settings.auto_mask.value_or(0), " times the noise; expected more than the automatic threshold, which is at ",
          settings.auto_threshold.value_or(0));
  return settings;
}

CleanStop StoppingRule::judge(double peak, const Background& noise) {
  if (!std::isfinite(peak + noise.sigma)) return CleanStop::diverged;
  if (first_peak_ == unknown) {
    first_peak_ = peak;
    first_sigma_ = noise.sigma;
  }
  // A residual that grows everywhere takes the threshold up with it, so the noise is watched as well as the peak.
  const bool is_noisier = noise.sigma > 1.5 * first_sigma_ && peak > first_peak_;
  if (peak > 4 * std::max(least_peak_, threshold_) || is_noisier) return CleanStop::diverged;

  const std::optional<double> sigmas = makes_mask() ? settings_->auto_mask : settings_->auto_threshold;
  const double wanted =
      std::max(settings_->threshold_jy.value_or(0), sigmas ? noise.median + *sigmas * noise.sigma : 0);
  const double floor = accuracy_ * first_peak_;
  const double before = std::exchange(threshold_, std::max(wanted, floor));
  // Sidelobes count as noise until they are cleaned, so an arrival is final only if the threshold then stays put.
  arrivals_ = std::exchange(has_arrived_, false) && threshold_ >= 0.95 * before ? arrivals_ + 1 : 0;
  // Near the noise, the scales can hold each other a little higher than that for ever.
  const bool has_settled = sigmas && arrivals_ >= 2 && peak <= 2 * threshold_ && peak > 0.8 * least_peak_;
  if (peak <= (arrivals_ > 0 ? threshold_slack : 1) * threshold_ || has_settled) {
    return floor > wanted ? CleanStop::accuracy : CleanStop::threshold;
  }

  idle_cycles_ = peak < (1 - 0.02 * settings_->major_gain) * least_peak_ ? 0 : idle_cycles_ + 1;
  least_peak_ = std::min(least_peak_, peak);
  return idle_cycles_ < 3 ? CleanStop::not_yet : CleanStop::stalled;
}

void StoppingRule::use_mask(bool uses) {
  uses_mask_ = uses;
  least_peak_ = unknown;
  arrivals_ = idle_cycles_ = 0;
}

}  // namespace fringekit::detail
