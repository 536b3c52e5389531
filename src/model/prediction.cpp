#include "fringekit/model/prediction.hpp"

namespace fringekit {

SkyPredictionSettings instrument_of(const Simulation& simulation) {
  SkyPredictionSettings settings{simulation.observation.smearing, simulation.observation.horizon_clip, simulation.beams,
                                 simulation.telescope.antennas, Simulation{}};
  // All but the sky, which may be large, and the beams, which have a member of their own.
  Simulation& instrument = settings.simulation.value();
  instrument.telescope = simulation.telescope;
  instrument.observation = simulation.observation;
  instrument.shared_horizon = simulation.shared_horizon;
  instrument.pointing_errors = simulation.pointing_errors;
  instrument.gain_table = simulation.gain_table;
  instrument.random_gains = simulation.random_gains;
  instrument.ionosphere = simulation.ionosphere;
  instrument.steering = simulation.steering;
  settings.solutions = simulation.solutions;
  return settings;
}

SkyPredictionSettings instrument_of(const Simulation& simulation, const Schedule& schedule) {
  SkyPredictionSettings settings = instrument_of(simulation);
  settings.scans = schedule.scans;
  return settings;
}

}  // namespace fringekit
