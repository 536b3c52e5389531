#include "correlate/tiled.hpp"

namespace fringekit::detail {

FRINGEKIT_FOR_EACH_SPACE(FRINGEKIT_INSTANTIATE_TILED, 2, double)

}  // namespace fringekit::detail
