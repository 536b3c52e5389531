#pragma once

// The correlator's sums on a vendor's matrix units.

#include "core/mma.hpp"
#include "correlate/pass.hpp"

namespace fringekit::detail {

// Both need Jones terms that are aligned to 16 bytes, or to their size if that is less.

/// For points without smearing.
template <class Real, class Exec>
PartCounts sum_on_tensor_cores(const Exec& exec, const Pass<Real>& pass);

/// For 2 x 2 terms with Gaussians or smearing.
template <class Real, class Exec>
PartCounts sum_by_tile_on_tensor_cores(const Exec& exec, const Pass<Real>& pass);

}  // namespace fringekit::detail
