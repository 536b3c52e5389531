#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <vector>

#include "fringekit/model/sky.hpp"
#include "model/parallel.hpp"

// Loops over all the sources of a sky, on the host's threads. The sources may lack their names and patches.

namespace fringekit::detail {

inline constexpr std::int64_t sources_in_range = 16'384;

/// Calls `visit(index, source)` for each source. If several calls throw, the first source's exception is passed on.
template <class Visit>
void for_each_source(const Sky& sky, const Visit& visit) {
  for_each_range(sky.size(), sources_in_range, [&](std::int64_t first, std::int64_t end) {
    Source scratch;
    for (std::int64_t index = first; index < end; ++index) visit(index, sky.at(index, scratch));
  });
}

/// Returns a summary of each range of sources, which starts as `initial` and is given each source in turn by
/// `add(summary, index, source)`. The ranges do not depend on the number of threads.
template <class Summary, class Add>
std::vector<Summary> summarise_sources(const Sky& sky, const Summary& initial, const Add& add) {
  std::vector<Summary> summaries((sky.size() + sources_in_range - 1) / sources_in_range, initial);
  for_each_range(sky.size(), sources_in_range, [&](std::int64_t first, std::int64_t end) {
    Source scratch;
    Summary summary = initial;
    for (std::int64_t index = first; index < end; ++index) add(summary, index, sky.at(index, scratch));
    summaries[first / sources_in_range] = std::move(summary);
  });
  return summaries;
}

template <class Test>
std::int64_t count_sources(const Sky& sky, const Test& fits) {
  const auto counts = summarise_sources(
      sky, std::int64_t{0},
      [&](std::int64_t& count, std::int64_t /*index*/, const Source& source) { count += fits(source) ? 1 : 0; });
  return std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
}

template <class Test>
bool any_source(const Sky& sky, const Test& fits) {
  std::atomic<bool> found = false;
  for_each_range(sky.size(), sources_in_range, [&](std::int64_t first, std::int64_t end) {
    Source scratch;
    for (std::int64_t index = first; index < end && !found; ++index) {
      if (fits(sky.at(index, scratch))) found = true;
    }
  });
  return found;
}

}  // namespace fringekit::detail
