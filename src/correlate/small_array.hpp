#pragma once

// Gaussians and smearing for a small array, where `has_tensor_cores`. These sums need no records.

#include "core/mma.hpp"
#include "correlate/geometry.hpp"

namespace fringekit::detail {

// Outside these, tiles are as quick.
constexpr int fewest_small_stations(int order) { return order == 1 ? 2 : 41; }
constexpr int most_small_stations(int order) { return order == 1 ? 128 : 64; }

/// A team holds their records, and adds them all before they join a partial sum.
inline constexpr int most_team_sources = longest_run;

template <class Real>
bool is_small_array(const Pass<Real>& pass) {
  return pass.stations >= fewest_small_stations(pass.order) && pass.stations <= most_small_stations(pass.order) &&
         pass.sources <= pass.most_parts * most_team_sources;
}

// Both need Jones terms that are aligned to 16 bytes, or to their size if that is less.

template <class Real, class Exec>
PartCounts sum_small_scalar_array(const Exec& exec, const Pass<Real>& pass, const PassGeometry& geometry);

template <class Real, class Exec>
PartCounts sum_small_matrix_array(const Exec& exec, const Pass<Real>& pass, const PassGeometry& geometry);

}  // namespace fringekit::detail
