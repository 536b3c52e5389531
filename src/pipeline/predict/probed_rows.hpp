#pragma once

#include <array>
#include <limits>
#include <vector>

#include "operators/predictors/model_layout.hpp"
#include "operators/predictors/plane_sums.hpp"

namespace fringekit::detail {

/// Passes a window's rows on, and keeps the few on which a model image is likely to have its largest visibility. It
/// takes them from the rows themselves, since a caller's own source need not place its antennas.
class ProbedRows final : public VisibilitySource {
 public:
  /// `source` outlives it.
  ProbedRows(VisibilitySource& source, const PixelGrid& grid);

  const VisibilityHeader& header() const override { return source_.header(); }
  void read_rows(std::int64_t first_row, std::int64_t count, std::vector<VisibilityRow>& rows) override;
  void read(const BlockRange& range, VisibilityBlock<float>& block) override { source_.read(range, block); }
  void read(const BlockRange& range, VisibilityBlock<double>& block) override { source_.read(range, block); }

  /// Of the rows that it has kept, in the model's frame. Those with fewest fringes across the image come first.
  std::vector<Vector3> uvw_m() const;

  // The gridder's kernel lets a little of the visibilities of shorter baselines into each sample. Along each axis its
  // error is a ripple that has `reach` fringes across the image's middle and, like a Chebyshev polynomial, grows finer
  // towards the edges. These take a uvw in wavelengths.

  /// What leaks into that baseline.
  Probe leak_into(const Vector3& uvw, double reach) const;

  /// The same if the ripple ran along the baseline, which is the worst case for a smooth image.
  Probe worst_leak_into(const Vector3& uvw, double reach) const;

 private:
  struct Kept {
    double score = std::numeric_limits<double>::infinity();
    Vector3 uvw_m{};
  };

  /// Along the image's rows and columns, at its middle.
  std::array<double, 2> fringes_of(const Vector3& uvw) const {
    return {(uvw[0] - slope_[0] * uvw[2]) * extent_[0], (uvw[1] - slope_[1] * uvw[2]) * extent_[1]};
  }

  VisibilitySource& source_;
  ModelFrame frame_;
  std::array<double, 2> extent_;
  std::array<double, 2> slope_{};
  // For each half octave of length, the shortest row in each of four directions, and the one that is nearest to an axis
  // of the image, where the fringes of its edges lie.
  static constexpr int lengths = 96;
  std::array<std::array<Kept, 5>, lengths> kept_{};
};

}  // namespace fringekit::detail
