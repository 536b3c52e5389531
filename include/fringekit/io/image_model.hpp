#pragma once

#include <filesystem>
#include <vector>

#include "fringekit/model/image_model.hpp"

namespace fringekit {

/// Reads the headers of FITS images or cubes in Jy/pixel, which share one grid of right ascension and declination.
/// A plane opens its file again when it is read. Throws InputError for what is damaged, or is not a model.
ImageModel open_image_model(const std::vector<std::filesystem::path>& paths);

/// The same for `ImageSettings::mask`, whose pixels may be in any unit.
ImageModel open_image_mask(const std::filesystem::path& path);

}  // namespace fringekit
