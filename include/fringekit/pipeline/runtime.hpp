#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "fringekit/model/visibilities.hpp"

namespace fringekit {

/// Keeps Kokkos running, for a program that does not start it itself. At most one may be made in a process.
/// On a CPU it takes this process's share of the cores, unless OMP_NUM_THREADS sets a number of threads.
class Runtime {
 public:
  Runtime();
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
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

namespace detail {
class Communicator;
}

/// The processes that share a run: this one alone, or those of `ranks_of` in fringekit/pipeline/mpi.hpp.
/// They all make the same call with the same inputs, and if it fails on one it throws that error on all.
class Ranks {
 public:
  int rank() const { return rank_; }
  int count() const { return count_; }

 private:
  friend class detail::Communicator;

  std::shared_ptr<detail::Communicator> communicator_;
  int rank_ = 0;
  int count_ = 1;
};

/// What every run of the pipeline takes.
struct RunOptions {
  FloatWidth precision = FloatWidth::single_precision;
  /// Bounds the working memory, host and device together, of each rank.
  std::int64_t max_memory_bytes = std::int64_t{2} << 30;
  /// Told the fraction done. An exception that it throws ends the run.
  std::function<void(double)> progress;
  Ranks ranks{};
};

}  // namespace fringekit
