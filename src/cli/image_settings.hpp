#pragma once

#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "fringekit/pipeline/image.hpp"

// Each throws an InputError that names the flag.

namespace fringekit::cli {

ImageSettings parse_image_settings(const ImageCommand& command, FloatWidth precision);

/// The flags that change the pixels, as they were typed.
std::string typed_options(const ImageCommand& command, FloatWidth precision);

/// The parts of the set that --field and --window choose.
std::vector<VisibilitySource*> choose_windows(const ImageCommand& command, const VisibilitySet& set);

}  // namespace fringekit::cli
