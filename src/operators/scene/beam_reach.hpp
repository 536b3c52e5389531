#pragma once

#include "fringekit/model/beam.hpp"

namespace fringekit::detail {

/// Half the side of a field that shows the main lobe and a few sidelobes, in direction cosines.
double suitable_reach(const Beam& beam, double frequency_hz);

}  // namespace fringekit::detail
