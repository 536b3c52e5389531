#pragma once

#include <span>
#include <string>

#include "fringekit/model/sky.hpp"
#include "fringekit/model/visibilities.hpp"
#include "io/plot/chart.hpp"

// These pictures let a user check an input at a glance. `name` is their title.

namespace fringekit::detail {

/// Draws the first two coordinates of each position, which are east and north if `is_local`.
Chart draw_layout(const std::string& name, std::span<const Vector3> positions_m, bool is_local);

/// Draws the sources as offsets from their centre if they lie in one field, or else by right ascension and declination.
Chart draw_sky(const std::string& name, const Sky& sky);

/// Draws each cross-correlation at (u, v) and at (-u, -v).
Chart draw_uv_coverage(const std::string& name, const VisibilitySet& set);

}  // namespace fringekit::detail
