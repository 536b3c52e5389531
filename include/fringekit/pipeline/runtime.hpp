#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "fringekit/model/visibilities.hpp"

namespace fringekit {

/// Keeps Kokkos running, for a program that does not start it itself. At most one may be made in a process.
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
};

/// Needs no running Kokkos.
BuildInfo build_info();

/// What every run of the pipeline takes.
struct RunOptions {
  FloatWidth precision = FloatWidth::single_precision;
  /// Bounds the working memory, host and device together.
  std::int64_t max_memory_bytes = std::int64_t{2} << 30;
  /// Told the fraction done. An exception that it throws ends the run.
  std::function<void(double)> progress;
};

}  // namespace fringekit
