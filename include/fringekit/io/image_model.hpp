#pragma once

#include <filesystem>
#include <vector>

#include "fringekit/model/image_model.hpp"

namespace fringekit {

/// Reads the headers of FITS images or cubes in Jy/pixel, which share one grid in the SIN projection. A plane opens its
/// file again when it is read. Throws InputError for what is damaged or would be misread.
ImageModel open_image_model(const std::vector<std::filesystem::path>& paths);

}  // namespace fringekit
