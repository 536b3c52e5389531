#pragma once

#include <algorithm>

#include "core/backends.hpp"
#include "operators/scene/scene.hpp"
#include "pipeline/simulate/survey.hpp"

namespace fringekit::detail {

/// A GPU holds two blocks, so that it computes one while the other is copied to the host.
inline constexpr bool computes_while_copying = !is_host<Kokkos::DefaultExecutionSpace>;

enum class SumKind {
  matrix_terms,  ///< The correlator sums a 2 x 2 Jones term for each antenna and source.
  scalar_terms,  ///< The same with scalars.
  shared_beam    ///< One beam is folded into the brightness, and each baseline steps along the channels.
};

/// How the sky is summed. It follows from the whole observation, and never from the memory limit; so do the bits.
struct Method {
  SumKind kind = SumKind::matrix_terms;
  std::int64_t elements = 4;         ///< Of a row's sum: 1 or 4.
  bool feeds_after_sum = false;      ///< The feeds' rotation is the same for all sources, and left out of the beams.
  bool apparent_directions = false;  ///< Some use is made of them.
  bool array_factors = false;
  std::int64_t first_beam_antenna = 0;  ///< These are the antennas whose beams are evaluated.
  std::int64_t beam_antennas = 0;
  std::int64_t chunk = 1;              ///< The most sources in a launch.
  std::int64_t parts = 1;              ///< The sums that a row's sources are spread over.
  std::int64_t group = 1;              ///< The channels that are computed together.
  std::int64_t window = 1;             ///< The most channels in a launch: a whole number of groups.
  std::int64_t spectral_terms = 0;     ///< Of the longest plain spectrum.
  std::int64_t tabulated_sources = 0;  ///< Those whose fluxes the host works out.
};

Method choose_method(const Scene& scene, FloatWidth precision);

/// The largest block of a run: whole times by a range of channels.
struct BlockPlan {
  Method method;
  std::int64_t times = 0;
  std::int64_t channels = 0;
  std::int64_t memory_bytes = 0;  ///< The run's peak, host and device together.

  /// A block is summed in windows of channels, which end at multiples of this.
  std::int64_t window_span() const {
    return std::min(method.window, (channels + method.group - 1) / method.group * method.group);
  }

  std::int64_t window_channels() const { return std::min(channels, method.window); }
};

/// Throws InputError, with the amount needed, if one time and one channel do not fit in the limit.
BlockPlan plan_blocks(const Scene& scene, const SkySurvey& survey, std::int64_t parts, const RunOptions& options);

/// `risen` is the number of sources that count, summed over the times that one rank takes.
double estimate_seconds(const Scene& scene, const BlockPlan& plan, FloatWidth precision, double risen);

}  // namespace fringekit::detail
