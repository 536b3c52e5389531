#pragma once

#include <string>

#include "fringekit/stream/run_options.hpp"

namespace fringekit {

/// Keeps Kokkos running, for a program that does not start it itself. If Kokkos is running already, this does nothing.
/// On a CPU it takes this process's share of the cores, unless OMP_NUM_THREADS sets a number of threads.
/// Kokkos cannot start again once the Runtime that started it has been destroyed.
class Runtime {
 public:
  enum class Start {
    now,
    /// Kokkos starts when `simulate`, `predict`, `make_image` or `map_beam` first needs it, which must be on this
    /// thread. A GPU then starts in the background, while the program reads and checks its inputs.
    when_needed
  };

  Runtime() : Runtime(Start::now) {}
  explicit Runtime(Start start);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

 private:
  bool owns_kokkos_;
};

struct BuildInfo {
  std::string version;
  std::string kokkos_version;
  std::string backend;  ///< The execution space that the pipeline runs on.
  std::string options;
  std::string vectors{};  ///< A CPU's vector instructions, as in "AVX2", or empty for those that all of its kind have.
  int threads = 0;        ///< That a Runtime starts on a CPU, or 0 for a GPU.
};

/// Needs no running Kokkos.
BuildInfo build_info();

/// Keeps MPI running, if a launcher such as mpirun started the program as one of several ranks.
/// Throws InputError if a launcher did and MPI cannot join the ranks, since each would then do all the work.
class Launch {
 public:
  Launch();
  ~Launch();
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
};

/// The ranks of the living Launch, or else this process alone.
const Ranks& launched_ranks();

}  // namespace fringekit
