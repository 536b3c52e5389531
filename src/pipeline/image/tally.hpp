#pragma once

#include <array>

#include "fringekit/imaging/weigher.hpp"
#include "fringekit/stream/ranks.hpp"
#include "operators/imaging/stokes_batch.hpp"

namespace fringekit::detail {

/// What became of the samples, over all planes.
struct Tally {
  SampleCounts read;
  WeightTotals weighed;
  Index blank_planes = 0;
  Index planes_without_beam = 0;
  Index extreme_planes = 0;    ///< With a sum of weights that does not suit single precision.
  Index overflown_layers = 0;  ///< With a pixel that the output cannot hold.

  /// Within these sums of weights, single precision has room on both sides for the visibilities and the kernels.
  void check_norm(double norm) { extreme_planes += norm >= 1e-15 && norm <= 1e25 ? 0 : 1; }

  bool exceeds_single_precision() const {
    return extreme_planes > 0 || overflown_layers > 0 || read.infinite > 0 || (blank_planes > 0 && read.faint > 0);
  }

  /// Sums the counts over all ranks. The sum of weights stays local.
  void sum_over(const Ranks& ranks) {
    const std::array counts{&read.taken,          &read.unweighted, &read.not_finite,  &read.infinite,
                            &read.faint,          &weighed.used,    &weighed.off_grid, &blank_planes,
                            &planes_without_beam, &extreme_planes,  &overflown_layers};
    std::array<Index, counts.size()> totals{};
    for (std::size_t k = 0; k < counts.size(); ++k) totals[k] = *counts[k];
    ranks.sum(totals);
    for (std::size_t k = 0; k < counts.size(); ++k) *counts[k] = totals[k];
  }
};

}  // namespace fringekit::detail
