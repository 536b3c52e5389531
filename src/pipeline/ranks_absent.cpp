#include "fringekit/core/error.hpp"
#include "pipeline/ranks.hpp"

namespace fringekit::detail {

const bool built_with_mpi = false;

Ranks start_mpi() {
  throw InputError("started as one of several ranks, but this build has no MPI; configure it with -DFRINGEKIT_MPI=ON");
}

void stop_mpi() {}

}  // namespace fringekit::detail
