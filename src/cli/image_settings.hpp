#pragma once

#include <string>

#include "cli/commands.hpp"
#include "fringekit/pipeline/image.hpp"

namespace fringekit::cli {

/// Throws an InputError that names the flag.
ImageSettings parse_image_settings(const ImageCommand& command, FloatWidth precision);

/// Returns the flags that change the pixels, as they were typed.
std::string typed_options(const ImageCommand& command, FloatWidth precision);

}  // namespace fringekit::cli
