#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/beam_map.hpp"
#include "fringekit/model/simulation.hpp"
#include "fringekit/model/visibility_arrays.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit {

struct SimulationSummary {
  std::int64_t rows = 0;
  std::int64_t channels = 0;
  std::int64_t blocks = 0;
  std::int64_t blocks_kept = 0;            ///< Those whose samples a sink had already.
  std::int64_t sources_above_horizon = 0;  ///< At one time or more.
  std::int64_t output_bytes = 0;           ///< Of the visibilities alone.
  std::int64_t memory_bytes = 0;
  double estimated_s = 0;  ///< From counts of operations and typical rates for the build's back end; a rough guide.
  RunTimes times;          ///< Zeros from `check_simulation`.

  std::int64_t sources_outside_beam = 0;  ///< Those that leave a beam's table at some time, and give no flux there.
  std::int64_t blocks_partly_kept = 0;    ///< Those of which a sink had the first times, but not all.
  SkyShares sky{};
};

/// Throws if the outputs cannot take a run. Every rank calls it before any output is begun, and again if the header
/// turns out to need more. The header is that of the whole observation; a part's differs only in its number of rows.
using OutputCheck = std::function<void(const VisibilityHeader& header, const std::vector<std::int64_t>& rows_of_parts)>;

/// Makes every check of `simulate` or `simulate_in_parts`, with its errors and warnings, and computes nothing.
/// Needs no running Kokkos.
SimulationSummary check_simulation(const Simulation& simulation, const RunOptions& options = {}, std::int64_t parts = 1,
                                   const OutputCheck& check_outputs = {});

/// Streams the visibilities to `sink`, from `begin` to `finish`. Throws InputError before `begin` if it cannot run.
/// The sink's `write` is called on another thread, one block at a time, while the next block is computed.
/// Of several ranks, only the first uses its sink.
SimulationSummary simulate(const Simulation& simulation, VisibilitySink& sink, const RunOptions& options = {});

/// The header of the simulation's visibilities, by which a caller can allocate arrays for them.
VisibilityHeader simulation_header(const Simulation& simulation);

/// Fills arrays on the host or the device, whose header gives them the shape of `simulation_header`, and replaces that
/// header. They need weights if the noise differs between samples, and flags if any sample will be flagged.
SimulationSummary simulate(const Simulation& simulation, VisibilityArrays& arrays, const RunOptions& options = {});

using SinkMaker = std::function<std::unique_ptr<VisibilitySink>(std::int64_t part)>;

/// The same, cut by time into `parts` whole outputs that different ranks write at once. Part k starts at the time
/// k times / parts, rounded down. `make_sink` is called once for each part, on the rank that writes it.
SimulationSummary simulate_in_parts(const Simulation& simulation, std::int64_t parts, const SinkMaker& make_sink,
                                    const RunOptions& options = {}, const OutputCheck& check_outputs = {});

/// A square of pixels about the phase centre, or about the zenith of a drift scan, laid out as an image is.
struct BeamMapSettings {
  std::int64_t size = 256;
  double pixel_rad = 0;  ///< In direction cosines; 0 chooses a field that suits the beam.
  std::int64_t antenna = 0;
  std::int64_t time = 0;
  std::int64_t channel = 0;
};

/// The beam that `simulate` would use, from the same code in double precision. The sky is not read.
/// Throws InputError if the simulation cannot run, or the settings lie outside it.
BeamMap map_beam(const Simulation& simulation, const BeamMapSettings& settings);

}  // namespace fringekit
