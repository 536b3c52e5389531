#pragma once

#include "operators/scene/scene.hpp"

// Which beams follow an antenna's mount, and which treat its two feeds alike.

namespace fringekit::detail {

/// Whether it has a pattern that points with the mount.
inline bool is_dish(const Beam& beam) {
  return !is_on_ground(beam) && !std::holds_alternative<NoBeam>(beam) && !std::holds_alternative<IsotropicBeam>(beam);
}

/// Whether its feeds turn with the mount. Dipoles and tabulated fields have angles of their own.
inline bool turns_with_mount(const Beam& beam) {
  return !has_dipoles(beam) && !std::holds_alternative<NoBeam>(beam) && !std::holds_alternative<FieldBeam>(beam);
}

/// Whether some layout of a station gives its two feeds other elements.
bool has_unlike_feeds(const StationLayout& layout);

/// Whether it is a station whose beam is more than an array factor times one pair of plain dipoles.
bool has_element_groups(const Beam& beam);

/// Whether both feeds have one pattern, and neither leaks into the other.
inline bool is_scalar_beam(const Beam& beam) {
  if (const auto* cube = std::get_if<TabulatedBeam>(&beam)) return cube->correlations == 1;
  return !has_dipoles(beam) && !has_element_groups(beam) && !std::holds_alternative<FieldBeam>(beam) &&
         !std::holds_alternative<CosineTaperBeam>(beam);
}

}  // namespace fringekit::detail
