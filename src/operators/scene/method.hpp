#pragma once

#include <algorithm>

#include "core/backends.hpp"
#include "operators/scene/scene.hpp"

// How a scene's sky is summed, and the memory that this takes.

namespace fringekit::detail {

enum class SumKind {
  matrix_terms,    ///< A 2 x 2 Jones term is made for each antenna and source.
  scalar_terms,    ///< The same with scalars.
  factored_terms,  ///< Each is a scalar for each channel, times a matrix that a group of channels shares.
  shared_beam      ///< One beam is folded into the brightness, and each baseline steps along the channels.
};

/// How a window's sums over sources lie in memory.
enum class SumLayout {
  stokes_of_rows,    ///< (partial sum, channel, Stokes, row), from a shared beam.
  antenna_pairs,     ///< (partial sum, channel, baselines and then antennas, element), from Jones terms.
  matrices_of_rows,  ///< (channel, row, element).
  drawn_stokes       ///< (row, channel, Stokes) in double, from the drawn sum.
};

/// What is known of the rows that a scene is summed for.
struct RowGeometryKinds {
  bool from_antennas = true;  ///< Some moments have their antennas' uvw, of which their rows' are the differences.
  bool irregular = false;     ///< Some do not.
  bool off_centre = false;    ///< The rows are phased to another direction than the scene's centre.
};

/// How the sky is summed. It follows from the whole observation, and never from the memory limit; so do the bits.
struct Method {
  SumKind kind = SumKind::matrix_terms;
  bool correlates = true;            ///< Jones terms may go through the correlator.
  bool sums_each_row = false;        ///< Jones terms may be multiplied out for each row.
  std::int64_t elements = 4;         ///< Of a row's sum: 1 or 4.
  bool feeds_after_sum = false;      ///< The feeds' rotation is the same for all sources, and left out of the beams.
  bool apparent_directions = false;  ///< The beams or the phases need each source's apparent direction.
  bool has_stokes_v = false;         ///< In some source's catalogued flux.
  bool array_factors = false;
  bool element_groups = false;  ///< Some station has elements that are not all plain, parallel and alike in both feeds.
  double sky_reach = 2;         ///< No source's unit vector is further than this from the centre's.
  std::int64_t first_beam_antenna = 0;  ///< These are the antennas whose beams are evaluated.
  std::int64_t beam_antennas = 0;
  std::int64_t chunk = 1;              ///< The most sources in a launch.
  std::int64_t partial_sums = 1;       ///< The sums that a row's sources are spread over.
  std::int64_t group = 1;              ///< The channels that are computed together.
  std::int64_t window = 1;             ///< The most channels in a launch: a whole number of groups.
  std::int64_t spectral_terms = 0;     ///< Of the longest plain spectrum.
  std::int64_t tabulated_sources = 0;  ///< Those whose fluxes the host works out.

  /// The complex numbers that a station's elements give for each source and channel.
  std::int64_t station_terms() const { return element_groups ? 5 : array_factors ? 1 : 0; }

  /// The most elements of a Jones term.
  std::int64_t widest_term() const { return sums_each_row ? 4 : elements; }
};

/// Whether all antennas that have this beam answer a source alike, but for a rotation of their feeds that does not
/// depend on the source.
bool looks_alike_to_all(const Simulation& simulation, const Beam& beam);

/// Whether every beam is a scalar, and the ionosphere too, that the feeds' rotation passes through.
bool feeds_commute(const Simulation& simulation);

Method choose_method(const Scene& scene, FloatWidth precision, const RowGeometryKinds& rows = {});

/// The complex numbers that hold one channel's sums at one moment.
Index sums_in_channel(const Scene& scene, const Method& method);

/// The most times and channels that are on the device at once.
struct BlockPlan {
  Method method;
  std::int64_t times = 0;
  std::int64_t channels = 0;

  /// A block is summed in windows of channels, which end at multiples of this.
  std::int64_t window_span() const {
    return std::min(method.window, (channels + method.group - 1) / method.group * method.group);
  }

  std::int64_t window_channels() const { return std::min(channels, method.window); }
};

/// Roughly, to sum one source at one time in all channels, on an H100 or on one core.
double seconds_per_source(const Scene& scene, const BlockPlan& plan, FloatWidth precision, bool gaussian);

/// Likewise, to evaluate one antenna's beam towards one source in one channel.
double seconds_per_beam(const Scene& scene, const Method& method);

/// The bytes that a SceneSum and its moments hold, host and device together.
struct SumBytes {
  SumBytes(const Scene& scene, const Method& method, FloatWidth precision);

  Index peak(const BlockPlan& plan) const {
    return kept +
           std::max(upload, fixed + plan.times * (per_time + plan.channels * per_slice) + plan.channels * per_channel +
                                plan.window_channels() * per_window_channel + plan.window_span() * per_span_channel);
  }

  Index kept = 0;    ///< The sky and the beams.
  Index upload = 0;  ///< Freed before the rest is allocated.
  Index fixed = 0;
  Index per_time = 0;
  Index per_channel = 0;
  Index per_slice = 0;  ///< A slice is one time and one channel.
  Index per_window_channel = 0;
  Index per_span_channel = 0;
};

}  // namespace fringekit::detail
