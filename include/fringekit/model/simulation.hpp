#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/beam.hpp"
#include "fringekit/model/ionosphere.hpp"
#include "fringekit/model/observation.hpp"
#include "fringekit/model/sky.hpp"
#include "fringekit/model/telescope.hpp"

namespace fringekit {

struct Solutions;

/// Everything that decides a simulation's visibilities.
struct Simulation {
  Telescope telescope;
  Sky sky;
  Observation observation;
  std::vector<Beam> beams;  ///< None; one for all antennas; or one for each `Antenna::type`.

  /// Every station is taken to stand where the first does, as with OSKAR's `allow_station_beam_duplication`.
  bool shared_horizon = false;
  std::optional<PointingErrors> pointing_errors;  ///< For dishes only.
  std::optional<GainTable> gain_table;
  std::optional<RandomGains> random_gains;  ///< With a table too, the two multiply.
  std::optional<Noise> noise;
  std::string history;  ///< Recorded in the output.

  std::optional<Ionosphere> ionosphere{};

  /// Empty, or a list for each antenna in which later entries override earlier ones.
  std::vector<std::vector<Steering>> steering{};

  /// Calibration solutions that corrupt the sky, in every direction or patch by patch.
  std::shared_ptr<const Solutions> solutions{};
};

}  // namespace fringekit
