#pragma once

#include <cstdint>

#include "fringekit/imaging/gridder.hpp"
#include "fringekit/imaging/weighting.hpp"

namespace fringekit {

/// What became of the samples that were not masked, and whose natural weight was finite and above 0.
struct WeightTotals {
  double sum = 0;          ///< Of the imaging weights. An image divided by it is in Jy/beam.
  Index used = 0;          ///< With an imaging weight above 0.
  Index out_of_range = 0;  ///< Outside the uv range, or tapered to nothing.
  Index off_grid = 0;      ///< Too long for the pixels, or with no finite position.

  KOKKOS_INLINE_FUNCTION WeightTotals& operator+=(const WeightTotals& other) {
    sum += other.sum;
    used += other.used;
    out_of_range += other.out_of_range;
    off_grid += other.off_grid;
    return *this;
  }
};

/// Turns natural weights into those of an image, for data in any number of blocks: `count` them all, then `apply` to
/// each. The uv grid has a cell for each pixel. Only the constructor allocates.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class Weigher {
 public:
  /// Throws InputError for a size, robustness, taper or range that makes no sense.
  Weigher(const Exec& exec, const ImageGeometry& geometry, const ImageShape& shape, const Weighting& weighting);

  Weigher(Weigher&&) noexcept = default;
  Weigher& operator=(Weigher&&) noexcept = default;

  /// The memory that such a plan holds, after the constructor's checks. Needs no running Kokkos.
  static Index scratch_bytes(const ImageGeometry& geometry, const ImageShape& shape, const Weighting& weighting);

  /// Adds a block's natural weights to their cells, without waiting. Natural weighting needs no such calls.
  void count(const Sampling<Real, Exec>& sampling);

  /// The cells' sums; empty for natural weights. Processes that share an image add theirs up after the last `count`.
  const Array<double**, Exec>& density() const { return density_; }

  /// Sets a block's imaging weights, and a mask that is 1 where they are above 0; both are (row, channel), and may be
  /// the sampling's own. It waits for the instance. Throws InputError if the scheme needs a `count` and had none.
  WeightTotals apply(const Sampling<Real, Exec>& sampling, const Array<Real**, Exec>& weight,
                     const Array<std::uint8_t**, Exec>& mask);

  /// Forgets what was counted, for another image.
  void clear();

 private:
  Exec exec_;
  ImageGeometry geometry_;
  ImageShape shape_;
  Weighting weighting_;
  Array<double**, Exec> density_;
  bool counted_ = false;
  double briggs_factor_ = 0;  // f^2, or 0 until it is next needed.
};

}  // namespace fringekit
