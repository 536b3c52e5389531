#include "pipeline/ranks.hpp"

namespace fringekit::detail {

const bool built_with_mpi = false;

Ranks start_mpi() { return {}; }

void stop_mpi() {}

}  // namespace fringekit::detail
