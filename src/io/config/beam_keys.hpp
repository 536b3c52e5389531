#pragma once

#include <string>
#include <vector>

#include "io/config/configuration.hpp"
#include "io/config/settings.hpp"

namespace fringekit::cli {

std::vector<std::string> beam_keys();

/// The beams of [beam] and each [beam.NAME], by the types that it gives to the antennas. Adds its files to `inputs`.
std::vector<Beam> read_beams(const Settings& settings, Polarisation polarisation, Telescope& telescope, Paths& inputs);

}  // namespace fringekit::cli
