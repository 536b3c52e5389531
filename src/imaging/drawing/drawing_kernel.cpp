#include "imaging/drawing/drawing_kernel.hpp"

#include <algorithm>
#include <complex>
#include <vector>

#include "core/message.hpp"
#include "fringekit/imaging/drawer.hpp"

namespace fringekit {
namespace {

/// The largest error along one axis, over the fringes of the band and the places between two pixels.
double worst_error(int taps, double band) {
  const detail::DrawingKernel<double> kernel(taps, band);
  const int reach = taps / 2, fringes = 2 * taps;
  std::vector<double> weights(taps);
  double worst = 0;
  for (const double offset : {0.1, 0.2, 0.3, 0.4, 0.5}) {
    const double sine = detail::DrawingKernel<double>::shared_sine(offset);
    for (int k = 0; k < taps; ++k) weights[k] = kernel.tap(reach - k, offset, sine);
    for (int fringe = 0; fringe <= fringes; ++fringe) {
      // The error changes fastest at the band's edge.
      const double angle_rad = 2 * pi * band * std::cos(pi / 2 * fringe / fringes);
      const std::complex<double> step = std::polar(1.0, angle_rad);
      std::complex<double> sum;
      for (const double weight : weights) sum = sum * step + weight;
      worst = std::max(worst, std::abs(sum - std::polar(1.0, angle_rad * (reach - 1 + offset))));
    }
  }
  return worst;
}

}  // namespace

double drawing_band(const DrawerOptions& options) {
  detail::require(options.taps == 16 || options.taps == 32 || options.taps == 48, "taps is ", options.taps,
                  "; expected 16, 32 or 48");
  detail::require(options.tolerance >= finest_drawing<double> && options.tolerance <= coarsest_tolerance,
                  "the tolerance is ", options.tolerance, "; expected ", finest_drawing<double>, " to ",
                  coarsest_tolerance);
  // Each axis gets 0.35 of the tolerance, which leaves the rest for rounding.
  double narrow = 0, wide = 0.5;
  for (int halving = 0; halving < 10; ++halving) {
    const double band = (narrow + wide) / 2;
    (worst_error(options.taps, band) <= 0.35 * options.tolerance ? narrow : wide) = band;
  }
  return narrow;
}

}  // namespace fringekit
