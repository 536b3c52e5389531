#pragma once

#include "pipeline/simulate/scene.hpp"

namespace fringekit::detail {

/// Follows the sky through the observation and warns of what would surprise. Returns how many sources ever rise.
Index survey_sky(const Scene& scene);

}  // namespace fringekit::detail
