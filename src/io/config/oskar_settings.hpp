#pragma once

#include "fringekit/io/configuration.hpp"
#include "io/config/oskar_ini.hpp"

namespace fringekit::detail::config {

/// The run that oskar_sim_interferometer would make. Throws InputError, naming the key or the file, for whatever would
/// change its result and is not supported.
Configuration read_oskar_settings(const std::filesystem::path& path, const std::vector<std::string>& assignments,
                                  ConfigurationScope scope);

/// OSKAR's standard deviations, as the SEFD of each antenna in each channel. Adds its files to `inputs`.
/// A seed of `time` is replaced in `ini` by the number that is drawn.
Noise read_oskar_noise(OskarIni& ini, const Simulation& simulation, Paths& inputs);

/// Reads the lists and the maps that the settings name, and adds their files to `inputs`.
Sky read_oskar_sky(const OskarIni& ini, const Direction& centre, Paths& inputs);

}  // namespace fringekit::detail::config
