#pragma once

#include "fringekit/io/configuration.hpp"
#include "fringekit/io/sky.hpp"
#include "io/config/settings.hpp"

// The readers of a TOML configuration's parts, which `simulate` and `predict --beam` share. Each adds the files that it
// reads to `inputs`.

namespace fringekit::detail::config {

bool is_oskar_settings(const std::filesystem::path& path);

std::vector<std::string> known_keys();

/// Reads all of an observation except its direction, times and channels.
void read_options(const Settings& settings, Observation& observation);

/// Reads the layout, and then calls `read_mounts`.
Telescope read_telescope(const Settings& settings, Paths& inputs);

/// Applies telescope.mount, if it is given.
void read_mounts(const Settings& settings, Telescope& telescope);

void read_gains(const Settings& settings, Simulation& simulation, Paths& inputs);
std::optional<PointingErrors> read_pointing(const Settings& settings, const Telescope& telescope, Paths& inputs);
SkyOptions read_sky_options(const Settings& settings, const Observation& observation);

}  // namespace fringekit::detail::config
