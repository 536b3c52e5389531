#pragma once

#include <optional>

#include "fringekit/model/schedule.hpp"
#include "fringekit/model/telescope.hpp"
#include "io/config/settings.hpp"

// Reads where, when and at which frequencies a configuration observes. docs/schedules.md has the keys.

namespace fringekit::detail::config {

/// Whether the configuration needs a `Schedule`, because it asks for more than an `Observation` can say.
bool has_schedule(const Settings& settings);

/// Each [field.NAME] in the order given, or else the one field of [observation].
std::vector<Field> read_fields(const Settings& settings, bool drift);

/// Each [window.NAME] in the order given, or else the one window of [observation].
std::vector<SpectralWindow> read_windows(const Settings& settings);

/// Reads the scans of `fields`, and sets the observation's start, integration and number of times. The observation must
/// have its mode and conventions.
std::vector<Scan> read_scans(const Settings& settings, const Telescope& telescope, const std::vector<Field>& fields,
                             Observation& observation);

}  // namespace fringekit::detail::config
