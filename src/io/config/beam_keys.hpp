#pragma once

#include <string>
#include <vector>

#include "fringekit/model/simulation.hpp"
#include "io/config/settings.hpp"

namespace fringekit::detail::config {

std::vector<std::string> beam_keys();

/// Reads [beam] and each [beam.NAME], and sets each antenna's type to the index of its beam in the result.
/// Adds the files that it reads to `inputs`.
std::vector<Beam> read_beams(const Settings& settings, Polarisation polarisation, Telescope& telescope, Paths& inputs);

}  // namespace fringekit::detail::config
