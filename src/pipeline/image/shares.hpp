#pragma once

#include <cstdint>
#include <vector>

#include "fringekit/stream/ranks.hpp"
#include "operators/imaging/setup.hpp"

namespace fringekit::detail {

/// Where the share of `rank` starts, and so where the one before it ends. None is larger than the first.
inline std::int64_t share_start(std::int64_t items, int rank, int ranks) { return (items * rank + ranks - 1) / ranks; }

/// This rank's rows of each window, which may be none. Windows with the same channels are cut up as if they were one,
/// so that a rank reads few of an observation's parts, and yet has its share of every plane.
std::vector<Stretch> share_rows(const std::vector<VisibilitySource*>& windows, const Ranks& ranks);

}  // namespace fringekit::detail
