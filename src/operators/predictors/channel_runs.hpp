#pragma once

#include <vector>

#include "core/phasors.hpp"
#include "stream/row_summary.hpp"

namespace fringekit::detail {

/// The run has two channels or more.
inline double channel_step_hz(const std::vector<double>& hz, const IndexRun& run) {
  return (hz[run.first + run.count - 1] - hz[run.first]) / static_cast<double>(run.count - 1);
}

/// Cuts a window's channels into runs that are evenly spaced, as a scene's must be, to within what the precision can
/// see in the phase of the longest baseline. With `by_width`, a run's channels are equally wide too.
std::vector<IndexRun> even_channel_runs(const RowSummary& window, bool by_width, FloatWidth precision);

}  // namespace fringekit::detail
