#pragma once

#include "fringekit/model/visibilities.hpp"
#include "fringekit/stream/ranks.hpp"

namespace fringekit::detail {

/// Returns whether both are drift scans, or both track the same direction to within rounding.
bool have_one_centre(const VisibilityHeader& first, const VisibilityHeader& second);

/// Gives every rank the first rank's header, except for its history.
void broadcast(const Ranks& ranks, VisibilityHeader& header);

}  // namespace fringekit::detail
