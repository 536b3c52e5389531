#pragma once

#include <mpi.h>

#include "fringekit/pipeline/runtime.hpp"

namespace fringekit {

/// For `RunOptions::ranks`, in a build with FRINGEKIT_MPI. Every rank of `communicator` calls it. Its messages go on a
/// duplicate, so they never meet the caller's. With MPI_THREAD_SERIALIZED or more, writing overlaps computing.
Ranks ranks_of(MPI_Comm communicator);

}  // namespace fringekit
