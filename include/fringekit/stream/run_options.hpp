#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "fringekit/model/visibilities.hpp"
#include "fringekit/stream/ranks.hpp"

namespace fringekit {

namespace detail {
struct Instance;
}

/// Holds a Kokkos execution-space instance, from `instance_of` in fringekit/stream/device.hpp.
using ExecutionInstance = std::shared_ptr<const detail::Instance>;

/// How `simulate` and `predict` sum a sky.
enum class SkyMethod {
  automatic,  ///< Draws the sources for which that is estimated to be quicker, and sums the others directly.
  direct,     ///< Sums every source term by term.
  drawn       ///< Draws every source that can be drawn to the tolerance.
};

/// How many sources a run sums each way. Of several fields and windows, it is the one that draws most.
struct SkyShares {
  std::int64_t direct = 0;
  std::int64_t drawn = 0;
  std::int64_t images = 0;  ///< On which those are drawn: once, or `at_each_time`.
  std::int64_t pixels = 0;  ///< On a side of the largest.
  double tolerance = 0;
  bool at_each_time = false;
  /// Whether the fringes nearly cancel, as a smooth sky's do, so that the run took a finer tolerance or precision.
  bool refined = false;
};

/// What every run of the pipeline takes.
struct RunOptions {
  /// Of the arithmetic, whatever the precision in which the samples are stored. A sky whose fringes nearly cancel is
  /// summed in double if that is needed to keep `sky_tolerance`.
  FloatWidth precision = FloatWidth::single_precision;
  /// Bounds the working memory of each rank, host and device together. With 0, a run uses what a GPU has free, and on
  /// the host 2 GiB, or 1 GiB more than the least that it needs.
  std::int64_t max_memory_bytes = 0;
  /// Told the fraction done. An exception that it throws ends the run.
  std::function<void(double)> progress;
  Ranks ranks{};
  /// The run queues all its work on this instance, and has waited for it when it returns. Null is the default instance.
  ExecutionInstance instance{};

  SkyMethod sky_method = SkyMethod::automatic;
  /// The error that drawing a sky may add, as a part of the largest visibility: from 1e-11 to 0.01. The default is 1e-5
  /// in single precision and 1e-10 in double.
  std::optional<double> sky_tolerance{};
};

/// Where a run's time went. Reading and writing go on beside the rest, so the parts can add up to more than the whole.
struct RunTimes {
  double preparing_s = 0;  ///< Checks, the pass over the rows, starting the device, and the output's `begin`.
  double computing_s = 0;
  double copying_s = 0;  ///< Between the host and the device.
  double writing_s = 0;
  double total_s = 0;
  double reading_s = 0;
};

class Stopwatch {
 public:
  /// Since it was made.
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace fringekit
