#pragma once

#include "fringekit/model/schedule.hpp"
#include "fringekit/pipeline/simulate.hpp"

// These calls simulate several scans, fields and windows as one observation, and otherwise work as those of
// simulate.hpp do. Gains, pointing errors and the ionosphere go on from scan to scan and are shared by the windows.
// Each scan has noise of its own in each window. In a summary, the counts of sources are the largest of any scan.

namespace fringekit {

/// Makes every check of every scan and window, and computes nothing. An error names the scan and the window.
SimulationSummary check_simulation(const Simulation& simulation, const Schedule& schedule,
                                   const RunOptions& options = {}, const OutputCheck& check_outputs = {});

/// Streams all the scans and windows to one sink. For several fields that must be a `ScheduleSink`, as those of
/// `create_visibilities` and `create_resumable` are.
SimulationSummary simulate(const Simulation& simulation, const Schedule& schedule, VisibilitySink& sink,
                           const RunOptions& options = {});

/// The same, but only the first rank makes a sink, as part 0, and only once the checks have passed.
SimulationSummary simulate(const Simulation& simulation, const Schedule& schedule, const SinkMaker& make_sink,
                           const RunOptions& options = {}, const OutputCheck& check_outputs = {});

/// The header of all the scans and windows, by which a caller can allocate arrays for them.
VisibilityHeader simulation_header(const Simulation& simulation, const Schedule& schedule);

/// Fills arrays on the host or the device with the scans of one field. The windows' channels follow one another.
SimulationSummary simulate(const Simulation& simulation, const Schedule& schedule, VisibilityArrays& arrays,
                           const RunOptions& options = {});

/// One integration in one channel, with the pointing errors that it has in the schedule, for `map_beam`. Both are
/// counted from 0, through all the scans and all the windows. It has no sky, gains or noise.
Simulation instrument_at(const Simulation& simulation, const Schedule& schedule, std::int64_t time,
                         std::int64_t channel);

}  // namespace fringekit
