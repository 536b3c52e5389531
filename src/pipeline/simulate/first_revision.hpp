#pragma once

#include <string>

#include "fringekit/pipeline/simulate.hpp"

// A run's identity changes with the revision of what `simulate` computes. An output of the first revision is finished
// as it was begun, so that its kept and its new samples agree, unless the kept ones are wrong.

namespace fringekit::detail {

/// What the first revision got wrong in this simulation's samples, as the end of a sentence. Empty if nothing.
/// All ranks call it.
std::string fault_of_first_revision(const Simulation& simulation, const RunOptions& options);

/// There, a seed that was not given was 0.
void use_seeds_of_first_revision(Simulation& simulation);

}  // namespace fringekit::detail
