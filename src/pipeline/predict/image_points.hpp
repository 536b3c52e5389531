#pragma once

#include "fringekit/model/image_model.hpp"
#include "fringekit/model/sky.hpp"

namespace fringekit::detail {

/// A point source for each pixel that is not 0, with the flux that degridding gives it at every frequency.
Sky points_of(const ImageModel& model);

}  // namespace fringekit::detail
