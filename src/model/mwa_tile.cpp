#include "fringekit/model/mwa_tile.hpp"
#include "core/message.hpp"
#include "fringekit/core/constants.hpp"

namespace fringekit {

ApertureArray mwa_tile_beam(const MwaTile& tile) {
  constexpr double spacing_m = 1.1, delay_step_s = 435e-12;
  ApertureArray station;
  station.element.kind = ElementKind::short_dipole;
  station.element.normalise = true;
  station.element.ground_height_m = tile.dipole_height_m;
  station.divide_by_elements = true;
  station.normalise_at_centre = station.steered = false;
  for (int k = 0; k < MwaTile::dipoles; ++k) {
    const int delay = tile.delays[k], row = k / 4, column = k % 4;
    detail::require(delay >= 0 && delay <= MwaTile::dead_delay, "an MWA dipole's delay is ", delay,
                    "; expected 0 to 32");
    StationElement element;
    element.position_m = {(column - 1.5) * spacing_m, (1.5 - row) * spacing_m, 0};
    element.cable_error_m = delay * delay_step_s * light_speed_m_per_s;
    element.weight = delay == MwaTile::dead_delay || tile.dead_x[k] ? 0 : 1;
    station.layout.elements.push_back(element);
    element.weight = delay == MwaTile::dead_delay || tile.dead_y[k] ? 0 : 1;
    if (tile.dead_x != tile.dead_y) station.layout.y_elements.push_back(element);
  }
  return station;
}

}  // namespace fringekit
