#pragma once

#include "fringekit/stream/run_options.hpp"
#include "stream/memory_budget.hpp"
#include "stream/staged_array.hpp"

namespace fringekit::detail {

/// The instance that a run works on. This starts Kokkos if a Runtime has put that off, so a run calls it as late as it
/// can. Throws Error if Kokkos is not running and no Runtime will start it.
RunExec execution_space(const RunOptions& options);

/// It knows of a GPU's memory only once Kokkos is running.
MemoryBudget memory_budget(const RunOptions& options);

/// Calls `run(Real{})` with the options' precision as the type.
template <class Run>
auto with_precision(const RunOptions& options, const Run& run) {
  return options.precision == FloatWidth::single_precision ? run(float{}) : run(double{});
}

}  // namespace fringekit::detail
