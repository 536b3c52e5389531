#pragma once

#include <vector>

#include "fringekit/stream/ranks.hpp"
#include "stream/row_summary.hpp"

// Only the first rank opens the file, so no lock of its format is in the way. The others learn of it through these.

namespace fringekit::detail {

/// Gives every rank the first's parts. On the others they point into the result, which is empty on the first.
[[nodiscard]] std::vector<VisibilityHeader> broadcast_summaries(const Ranks& ranks, std::vector<RowSummary>& parts);

}  // namespace fringekit::detail
