#include <fmt/format.h>

#include <cmath>

#include "fringekit/astro/projection.hpp"
#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/model/sky.hpp"

namespace fringekit {

void apply_cuts(Sky& sky, const SkyCuts& cuts) {
  if (!(cuts.min_flux_jy <= cuts.max_flux_jy)) {
    throw InputError(fmt::format("the sky's least flux, {} Jy, must not be above its greatest, {} Jy", cuts.min_flux_jy,
                                 cuts.max_flux_jy));
  }
  if (!(cuts.min_radius_rad >= 0 && cuts.min_radius_rad <= cuts.max_radius_rad)) {
    throw InputError(fmt::format("the sky's inner radius, {:g} degrees, must be from 0 to its outer one, {:g} degrees",
                                 cuts.min_radius_rad * 180 / pi, cuts.max_radius_rad * 180 / pi));
  }
  const bool by_radius = cuts.min_radius_rad > 0 || cuts.max_radius_rad < pi;
  const bool by_flux = cuts.min_flux_jy > SkyCuts{}.min_flux_jy || cuts.max_flux_jy < SkyCuts{}.max_flux_jy;
  if (!by_flux && !by_radius) return;
  // A NaN is never cut, so that it is still there to be refused by name.
  const auto is_cut = [&](const Source& source) {
    if (source.stokes_jy[0] <= cuts.min_flux_jy || source.stokes_jy[0] > cuts.max_flux_jy) return true;
    if (!by_radius) return false;
    const auto [l, m, n] = direction_cosines(source.direction, cuts.centre);
    const double radius_rad = std::atan2(std::hypot(l, m), n);
    return radius_rad < cuts.min_radius_rad || radius_rad >= cuts.max_radius_rad;
  };
  const auto removed = static_cast<std::int64_t>(std::erase_if(sky.sources, is_cut)) + sky.arrays.erase_if(is_cut);
  if (removed > 0 && sky.size() == 0) {
    detail::warn(fmt::format("the cuts by flux and radius leave none of the sky's {} sources", removed));
  }
}

}  // namespace fringekit
