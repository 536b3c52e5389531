#pragma once

#include <cstdint>
#include <vector>

#include "fringekit/model/image_settings.hpp"

namespace fringekit::detail {

/// The image's frequency axis, and the windows' channels that make each of its planes.
struct Planes {
  double first_hz = 0;
  double step_hz = 0;
  double lowest_hz = 0;  ///< Of the centres of the channels that are imaged.
  double highest_hz = 0;
  std::vector<std::vector<std::vector<std::int32_t>>> channels;  ///< (plane, window); each list rises.

  std::int64_t count() const { return std::ssize(channels); }
};

/// Throws InputError if no channel is in the band, or if a cube's are not evenly spaced.
Planes assign_channels(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings);

}  // namespace fringekit::detail
