#pragma once

#include "operators/scene/scene.hpp"

// Which beams follow an antenna's mount.

namespace fringekit::detail {

/// Whether it has a pattern that points with the mount.
inline bool is_dish(const Beam& beam) {
  return !is_on_ground(beam) && !std::holds_alternative<NoBeam>(beam) && !std::holds_alternative<IsotropicBeam>(beam);
}

/// Whether its feeds turn with the mount. Dipoles and tabulated fields have angles of their own.
inline bool turns_with_mount(const Beam& beam) {
  return !has_dipoles(beam) && !std::holds_alternative<NoBeam>(beam) && !std::holds_alternative<FieldBeam>(beam);
}

}  // namespace fringekit::detail
