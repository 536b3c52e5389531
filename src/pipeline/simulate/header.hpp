#pragma once

#include "fringekit/pipeline/simulate.hpp"

namespace fringekit::detail {

/// For the whole observation, without what only a survey of its times can tell.
VisibilityHeader make_header(const Simulation& simulation, FloatWidth precision);

}  // namespace fringekit::detail
