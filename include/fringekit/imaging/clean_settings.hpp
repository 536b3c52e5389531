#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

// These hold no Kokkos, so the pipeline takes them too. docs/cleaning.md describes the method.

namespace fringekit {

/// With none of the three thresholds set, CLEAN takes an `auto_mask` of 4, or less where the PSF's sidelobes are high,
/// and an `auto_threshold` of 1. With `auto_mask` alone, it takes that `auto_threshold` too.
struct CleanSettings {
  std::int64_t iterations = 1'000'000;   ///< The most components that are subtracted from one image.
  std::int64_t major_cycles = 50;        ///< The most times that the residual is made again from the visibilities.
  double gain = 0.1;                     ///< The fraction of a peak that one component takes.
  double major_gain = 0.8;               ///< The fraction by which a major cycle lowers the peak.
  std::optional<double> threshold_jy{};  ///< CLEAN stops at this peak.
  /// CLEAN first goes down to this many times the noise, and then goes on only where it has put components.
  std::optional<double> auto_mask{};
  std::optional<double> auto_threshold{};  ///< CLEAN stops at this many times the noise.
  bool multiscale = false;                 ///< Whether components may be round Gaussians as well as points.
  int spectral_terms = 0;  ///< Fits each component's sub-bands with a polynomial of this many terms. 0 fits none.
  /// Asked between the passes of a minor cycle. Once it returns true, CLEAN ends with what it has reached.
  std::function<bool()> should_stop{};
};

enum class CleanStop {
  not_yet,
  threshold,     ///< The peak is down to the threshold.
  accuracy,      ///< The peak is down to the errors of the arithmetic, as happens in data without noise.
  iterations,    ///< `CleanSettings::iterations` ran out.
  major_cycles,  ///< `CleanSettings::major_cycles` ran out.
  stalled,       ///< Three major cycles in turn did not lower the peak.
  empty_mask,
  no_data,
  interrupted,
  diverged  ///< The residual grew. The model and the images are wrong.
};

/// What CLEAN has reached after some major cycles. With sub-bands, the values are those of their weighted mean.
struct CleanState {
  std::int64_t major_cycles = 0;
  std::int64_t components = 0;  ///< One for each iteration, although many may lie on one pixel.
  double peak_jy = 0;           ///< The strongest residual that CLEAN may take. Larger scales count for more.
  double noise_jy = 0;          ///< 1.4826 times the residual's median absolute deviation.
  double threshold_jy = 0;      ///< What the peak is being cleaned to.
  double flux_jy = 0;           ///< Of the model.
  bool is_auto_masked = false;  ///< Whether CLEAN is in the second stage of `auto_mask`.
  CleanStop stop = CleanStop::not_yet;
};

/// One of the sub-bands that are cleaned together.
struct CleanBand {
  double weight = 1;  ///< The sum of its imaging weights. 0 marks a sub-band without data.
  double frequency_hz = 0;
};

/// All that CLEAN has put on one pixel at one scale.
struct CleanComponent {
  std::int64_t row = 0;
  std::int64_t column = 0;
  double fwhm_pixels = 0;       ///< Of a round Gaussian. It is 0 for a point.
  std::vector<double> flux_jy;  ///< In each sub-band.
};

}  // namespace fringekit
