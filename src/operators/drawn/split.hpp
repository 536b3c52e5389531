#pragma once

// Chooses, by estimated cost, which sources of a sky are drawn and which are summed directly.

#include "fringekit/stream/run_options.hpp"
#include "operators/drawn/layer.hpp"

namespace fringekit::detail {

/// Which sources go which way.
struct SkyParts {
  Sky direct;                                    ///< All in its `sources`.
  std::vector<std::vector<std::int32_t>> drawn;  ///< For each layer, places in the whole sky.
};

/// The part of a sky that is drawn. It may have no layers, and then has no parts.
struct DrawnSky {
  const Sky* whole = nullptr;
  DrawingTask task;
  std::vector<DrawnLayer> layers;
  std::shared_ptr<const SkyParts> parts;
  double tolerance = 0;

  explicit operator bool() const { return !layers.empty(); }

  Index elements() const;
  Index best_rows() const;
  double seconds() const;
  MemoryUse memory() const;
  SkyShares shares() const;

  /// The device's memory that would save it from loading any source twice.
  Index best_cache_bytes() const;

  /// Words for a message that says how much memory is needed; empty if nothing is drawn.
  std::string memory_advice() const;
};

inline constexpr double usual_single_tolerance = 1e-5, finest_sky_tolerance = 1e-11;

/// Throws InputError for a tolerance outside its range.
double sky_tolerance(const RunOptions& options);

/// Whether a sky's direct sum, of this many terms for each source, takes long enough to consider drawing it.
bool may_draw(const Sky& sky, double terms_per_source, const RunOptions& options);

/// `sky` has passed the run's checks, and outlives the result. Without a task nothing is drawn. If the parts are those
/// of `earlier`, the two share them.
DrawnSky split_sky(const Sky& sky, const std::optional<DrawingTask>& task, const RunOptions& options,
                   const DrawnSky* earlier = nullptr);

/// The sky with everything in its `sources`, as the direct sums take it. That is `sky` itself, or else `copy`.
const Sky& with_plain_sources(const Sky& sky, std::optional<Sky>& copy);

}  // namespace fringekit::detail
