#pragma once

#include <cstdint>

#include "fringekit/pipeline/simulate.hpp"

namespace fringekit::detail {

VisibilityHeader make_header(const Simulation& simulation, std::int64_t rows, FloatWidth precision);

}  // namespace fringekit::detail
