#pragma once

#include <vector>

namespace fringekit::detail {

/// For each of `most_cores`, 1 if this process's threads may run there, or else 0.
std::vector<int> usable_cores();

}  // namespace fringekit::detail
