#pragma once

#include <span>
#include <string>

#include "fringekit/model/sky.hpp"
#include "fringekit/model/visibilities.hpp"
#include "io/plot/chart.hpp"

// Pictures by which to check an input. `name` is their title.

namespace fringekit::detail {

/// The first two coordinates of each position, which are east and north if `is_local`.
Chart draw_layout(const std::string& name, std::span<const Vector3> positions_m, bool is_local);

/// About the sources' middle if they lie in one field, and otherwise by right ascension and declination.
Chart draw_sky(const std::string& name, const Sky& sky);

/// Each cross-correlation's u and v in metres, and their mirror image.
Chart draw_uv_coverage(const std::string& name, const VisibilitySet& set);

}  // namespace fringekit::detail
