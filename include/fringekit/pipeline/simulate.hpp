#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fringekit/model/beam.hpp"
#include "fringekit/model/observation.hpp"
#include "fringekit/model/sky.hpp"
#include "fringekit/model/telescope.hpp"
#include "fringekit/model/visibilities.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit {

struct Simulation {
  Telescope telescope;
  Sky sky;
  Observation observation;
  Beam beam;
  std::optional<Noise> noise;
  std::string history;  ///< Recorded in the output.
};

struct SimulationSummary {
  std::int64_t rows = 0;
  std::int64_t channels = 0;
  std::int64_t blocks = 0;
  std::int64_t sources_above_horizon = 0;  ///< At one time or more.
  std::int64_t output_bytes = 0;           ///< Of the visibilities alone.
  std::int64_t memory_bytes = 0;
};

/// Makes every check of `simulate`, with its errors and warnings, and computes nothing. Needs no running Kokkos.
SimulationSummary check_simulation(const Simulation& simulation, const RunOptions& options = {});

/// Streams XX, XY, YX and YY to `sink`, from `begin` to `finish`. Throws InputError before `begin` if it cannot run.
/// The sink's `write` is called on another thread, one block at a time, while the next block is computed.
SimulationSummary simulate(const Simulation& simulation, VisibilitySink& sink, const RunOptions& options = {});

}  // namespace fringekit
