#include "operators/scene/mounted_beams.hpp"

namespace fringekit::detail {
namespace {

/// Whether any element has spherical waves, or feed angles other than `first`, which is set by the first that is met.
bool elements_differ(const StationLayout& layout, const StationElement*& first) {
  if (!layout.tiles.empty()) {
    return std::ranges::any_of(layout.tiles, [&](const StationLayout& tile) { return elements_differ(tile, first); });
  }
  return !layout.patterns.empty() || std::ranges::any_of(layout.elements, [&](const StationElement& element) {
    if (first == nullptr) first = &element;
    return element.feed_angle_rad != first->feed_angle_rad;
  });
}

}  // namespace

bool has_unlike_feeds(const StationLayout& layout) {
  return !layout.y_elements.empty() || std::ranges::any_of(layout.tiles, has_unlike_feeds);
}

bool has_element_groups(const Beam& beam) {
  const auto* const station = std::get_if<ApertureArray>(&beam);
  if (station == nullptr) return false;
  if (has_unlike_feeds(station->layout)) return true;
  const StationElement* first = nullptr;
  return has_dipoles(beam) && (station->element.kind == ElementKind::short_dipole ||
                               station->element.ground_height_m > 0 || elements_differ(station->layout, first));
}

}  // namespace fringekit::detail
