#pragma once

#include <complex>
#include <functional>
#include <string>
#include <vector>

#include "fringekit/pipeline/simulate.hpp"

// A run's identity changes with the revision of what `simulate` computes. An output of the first revision is finished
// as it was begun, so that its kept and its new samples agree, unless the kept ones are wrong.

namespace fringekit::detail {

/// What the first revision got wrong in this simulation's samples, as the end of a sentence. Empty if nothing.
/// All ranks call it.
std::string fault_of_first_revision(const Simulation& simulation, const RunOptions& options);

/// Gives channel 0 of an output's first rows, as (row, correlation), or nothing if it has none.
using FirstSamples = std::function<std::vector<std::complex<float>>(const VisibilityHeader& header, std::int64_t rows)>;

/// Whether the first of `parts` outputs starts with other samples than the simulation gives with the first revision's
/// seeds, as it does if an input file was read in another way. One rank calls it, with Kokkos running.
bool starts_otherwise(const Simulation& simulation, std::int64_t parts, const RunOptions& options,
                      const FirstSamples& read_kept);

/// There, a seed that was not given was 0.
void use_seeds_of_first_revision(Simulation& simulation);

}  // namespace fringekit::detail
