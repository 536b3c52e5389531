#pragma once

#include <vector>

#include "cli/commands.hpp"
#include "fringekit/pipeline/image.hpp"

// Each throws an InputError that names the flag.

namespace fringekit::cli {

ImageSettings parse_image_settings(const ImageCommand& command, FloatWidth precision);

/// The parts of the set that --field and --window choose.
std::vector<VisibilitySource*> choose_windows(const ImageCommand& command, const VisibilitySet& set);

}  // namespace fringekit::cli
