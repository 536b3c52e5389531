#pragma once

#include <limits>

namespace fringekit {

/// With w a sample's natural weight, and N the sum of those in its cell of the uv grid:
enum class WeightScheme {
  natural,  ///< w
  uniform,  ///< w / N
  briggs    ///< w / (1 + f^2 N), where f^2 = (5 * 10^-robustness)^2 sum(N) / sum(N^2)
};

/// How an image weighs its samples. It holds no Kokkos, so the pipeline takes it too.
struct Weighting {
  WeightScheme scheme = WeightScheme::natural;
  double robustness = 0;      ///< Of Briggs weights, from -5 (uniform) to 5 (natural).
  double taper_fwhm_rad = 0;  ///< Smooths the image with a round Gaussian of this width; 0 for none.
  double min_uv = 0;          ///< In wavelengths. A sample outside the range is left out, of N too.
  double max_uv = std::numeric_limits<double>::infinity();
};

}  // namespace fringekit
