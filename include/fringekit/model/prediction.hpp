#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "fringekit/model/schedule.hpp"
#include "fringekit/model/simulation.hpp"

namespace fringekit {

struct SkyPredictionSettings {
  bool smearing = false;  ///< Over each channel's width and each row's integration.
  /// Leaves out sources below the horizon, in each field whose times and positions can be trusted.
  bool horizon = true;
  std::vector<Beam> beams;  ///< As in a Simulation. Without one the feeds do not turn, and x is north.
  /// If not empty, one for each of the file's antennas: their `type` and `feed_angle_rad` replace the file's.
  std::vector<Antenna> antennas;

  /// The rest of an instrument, to be applied as `simulate` applies it: the gains, the pointing errors, the shared
  /// horizon, and the observation's conventions, scalar polarisation, baseline filter, smearing widths and Earth
  /// orientation. With it, `antennas` also gives the mounts and the position errors. Errors that change with time
  /// follow its integrations, or the file's if it has 0 times. Its beams, sky, noise, direction and channels are not
  /// read.
  std::optional<Simulation> simulation{};

  /// For each of the file's antennas, the one of `simulation` whose errors it has. If empty, they are in one order.
  std::vector<std::int32_t> simulated_antennas{};

  /// Points every beam at the phase centre, whatever the file says of the antennas' pointing and their beams' offsets.
  bool beam_at_phase_centre = false;

  /// Calibration solutions, which corrupt the model as the column stores it. Those of `simulation` are not read.
  std::shared_ptr<const Solutions> solutions{};

  /// If `simulation` has a schedule, these are its scans. Errors that change with time then follow their integrations.
  std::vector<Scan> scans{};
  /// The phase centres about which `simulation` smears. Smearing is refused for a field that has been shifted from one
  /// of them. Clear this to smear about the new centre, as suits data that were averaged after the shift.
  std::vector<Direction> smearing_centres{};
};

/// The settings with which `predict` gives the simulation's own visibilities, without their noise, for a file or arrays
/// that have its antennas in its order. The first throws InputError if the observation's times are in a schedule.
SkyPredictionSettings instrument_of(const Simulation& simulation);
SkyPredictionSettings instrument_of(const Simulation& simulation, const Schedule& schedule);

struct ImagePredictionSettings {
  /// The error, as a part of the largest visibility. The default is 1e-5 in single precision and 1e-10 in double.
  std::optional<double> tolerance;
  bool nearest_plane = false;  ///< Gives each channel its nearest plane, even where the model does not cover it.
  bool distant_model = false;  ///< Accepts a model that lies more than 5 degrees outside a field.
  bool horizon = true;         ///< Refuses a model away from the field whose centre goes below the horizon.
  /// With this, the pixels are summed as point sources, through its beams and smearing, and its horizon hides them.
  std::optional<SkyPredictionSettings> instrument{};
  /// Calibration solutions for one direction. They take the place of the instrument's.
  std::shared_ptr<const Solutions> solutions{};
};

}  // namespace fringekit
