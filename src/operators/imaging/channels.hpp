#pragma once

#include <cstdint>
#include <vector>

#include "fringekit/model/image_settings.hpp"

namespace fringekit::detail {

/// The image's frequency axis, and the windows' channels that make each of its planes. A plane is a channel of a
/// cube, or one of the sub-bands that together make an image of one channel.
struct Planes {
  double first_hz = 0;
  double step_hz = 0;
  double lowest_hz = 0;  ///< Of the centres of the channels that are imaged.
  double highest_hz = 0;
  std::vector<std::vector<std::vector<std::int32_t>>> channels;  ///< (plane, window); each list rises.
  std::vector<double> mean_hz{};  ///< Of each plane's channels, or its middle if it has none.
  bool are_subbands = false;

  std::int64_t count() const { return std::ssize(channels); }
  std::int64_t subbands() const { return are_subbands ? count() : 1; }
  std::int64_t image_channels() const { return count() / subbands(); }

  /// Of a channel of the image.
  double middle_hz(std::int64_t channel) const {
    return first_hz + step_hz * (static_cast<double>(channel) + static_cast<double>(subbands() - 1) / 2);
  }
};

/// Throws InputError if no channel is in the band, or if a cube's are not evenly spaced.
Planes assign_channels(const std::vector<VisibilitySource*>& windows, const ImageSettings& settings);

}  // namespace fringekit::detail
