#pragma once

#include <array>
#include <span>
#include <vector>

#include "fringekit/model/image_model.hpp"

namespace fringekit::detail {

struct Probe {
  Vector3 uvw{};  ///< In wavelengths.
  /// Along l and m, the turns that are added for each radian of asin(s) - s, where s runs from -1 to 1 over the image.
  std::array<double, 2> chirp{};
};

/// Sums over one plane of a model, on the host's threads. No result depends on how many those are.
class PlaneSums {
 public:
  static constexpr int baselines = 8;  ///< That one pass over the pixels takes.

  struct Totals {
    double absolute_jy = 0;
    double squares_jy2 = 0;
    /// Of the absolute fluxes of large squares of pixels, in which noise cancels but smooth emission does not.
    double smooth_jy = 0;
  };

  /// Reads the plane. Throws InputError if it does not fit the grid, or has a pixel beyond `largest_jy`.
  PlaneSums(const ModelPlane& plane, const PixelGrid& grid, double largest_jy);

  const Totals& totals() const { return totals_; }

  /// Estimates the visibilities' amplitudes, for up to `baselines` probes. It takes n as a function of l
  /// plus one of m, so that a pixel needs no sine. That bends the fringes of a wide field smoothly, and only a little.
  std::array<double, baselines> amplitudes_jy(std::span<const Probe> probes) const;

 private:
  /// The pixels of one row of a tile, without the zeros at either end. A CLEAN model has little else.
  struct Stretch {
    std::uint8_t first = 0;
    std::uint8_t count = 0;
  };

  const PixelGrid& grid_;
  std::vector<double> pixels_;
  Totals totals_;
  std::int64_t tiles_across_;
  std::vector<Stretch> stretches_;  // (tile across, row).
};

}  // namespace fringekit::detail
