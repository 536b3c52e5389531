#pragma once

#include <span>

#include "fringekit/pipeline/runtime.hpp"

namespace fringekit::detail {

/// How a process shares its node with the launcher's other tasks.
struct NodeShare {
  int tasks = 1;
  double cores = 1;  ///< A core that n tasks may run on counts 1 / n.
};

/// The share that the ranks of the living Launch agreed on, or else what the launcher's variables tell of it.
NodeShare node_share();

extern const bool built_with_mpi;

/// Starts MPI and gives all its ranks, or this process alone if MPI cannot start; `stop_mpi` ends it.
Ranks start_mpi();
void stop_mpi();

/// Replaces each count by its sum over the started ranks of this node, and gives their number.
int sum_over_node(std::span<int> counts);

}  // namespace fringekit::detail
