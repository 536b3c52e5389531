#include "operators/scene/beam_reach.hpp"

#include <algorithm>
#include <cmath>

#include "operators/scene/antenna_beams.hpp"

namespace fringekit::detail {
namespace {

double radius_of(const StationLayout& layout) {
  double own_m = 0;
  double tile_m = 0;
  for (const StationElement& element : layout.elements) {
    own_m = std::max(own_m, std::hypot(element.position_m[0], element.position_m[1]));
  }
  for (const StationLayout& tile : layout.tiles) tile_m = std::max(tile_m, radius_of(tile));
  return own_m + tile_m;
}

}  // namespace

double suitable_reach(const Beam& beam, double frequency_hz) {
  const double wavelength_m = light_speed_m_per_s / frequency_hz;
  double reach = 1;
  if (const auto* gaussian = std::get_if<GaussianBeam>(&beam)) {
    reach = 2 * gaussian->fwhm_rad * gaussian->reference_frequency_hz / frequency_hz;
  } else if (const auto* oskar = std::get_if<OskarGaussianBeam>(&beam)) {
    const double reference_hz = oskar->reference_frequency_hz;
    reach = 1.5 * oskar->voltage_fwhm_rad * (reference_hz > 0 ? reference_hz / frequency_hz : 1);
  } else if (const auto* airy = std::get_if<AiryBeam>(&beam)) {
    reach = 4 * wavelength_m / airy->diameter_m;
  } else if (const auto* taper = std::get_if<CosineTaperBeam>(&beam)) {
    const Blend planes = blend_at(taper->frequency_hz.data(), std::ssize(taper->frequency_hz), frequency_hz);
    reach = 3 * taper->lobes[planes.lower][0].fwhm_rad[0];
  } else if (const auto* cube = std::get_if<TabulatedBeam>(&beam)) {
    const auto& planes = cube->frequency_hz;
    reach = std::max(std::abs(cube->l_extent[0]), std::abs(cube->l_extent[1])) /
            bracket_frequency(planes.data(), std::ssize(planes), frequency_hz).coordinate_scale;
  } else if (const auto* station = std::get_if<ApertureArray>(&beam)) {
    reach = 4 * wavelength_m / std::max(radius_of(station->layout), wavelength_m);
  }
  return std::min(reach, 1.0);
}

}  // namespace fringekit::detail
