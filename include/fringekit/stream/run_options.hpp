#pragma once

#include <cstdint>
#include <functional>

#include "fringekit/model/visibilities.hpp"
#include "fringekit/stream/ranks.hpp"

namespace fringekit {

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
