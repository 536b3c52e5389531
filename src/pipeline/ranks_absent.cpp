#include "pipeline/launch.hpp"

namespace fringekit::detail {

const bool built_with_mpi = false;

Ranks start_mpi() { return {}; }

void stop_mpi() {}

int sum_over_node(std::span<int> /*counts*/) { return 1; }

}  // namespace fringekit::detail
