#include "fringekit/model/prediction.hpp"

namespace fringekit {

SkyPredictionSettings instrument_of(const Simulation& simulation) {
  // All but the sky, which may be large, and the beams, which have a member of their own.
  const Simulation instrument{simulation.telescope,
                              {},
                              simulation.observation,
                              {},
                              simulation.shared_horizon,
                              simulation.pointing_errors,
                              simulation.gain_table,
                              simulation.random_gains,
                              {},
                              {}};
  return {simulation.observation.smearing, simulation.observation.horizon_clip, simulation.beams,
          simulation.telescope.antennas, instrument};
}

}  // namespace fringekit
