#include "correlate/tiled.hpp"

namespace fringekit::detail {

FRINGEKIT_FOR_EACH_SPACE(FRINGEKIT_INSTANTIATE_TILED, 1, float)

}  // namespace fringekit::detail
