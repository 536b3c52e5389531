#include "fringekit/model/prediction.hpp"

#include "core/message.hpp"

namespace fringekit {

SkyPredictionSettings instrument_of(const Simulation& simulation, const Schedule& schedule) {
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
  settings.scans = schedule.scans;
  if (simulation.observation.drift) return settings;
  for (const Field& field : schedule.fields) settings.smearing_centres.push_back(field.centre);
  if (schedule.fields.empty()) settings.smearing_centres = {simulation.observation.phase_centre};
  return settings;
}

SkyPredictionSettings instrument_of(const Simulation& simulation) {
  // Without the scans, the errors would be drawn for other times than the simulation's.
  detail::require(simulation.observation.times > 0, "the observation has ", simulation.observation.times,
                  " times; expected 1 or more, or its schedule as the second argument of instrument_of");
  return instrument_of(simulation, Schedule{});
}

}  // namespace fringekit
