#pragma once

#include <string>

#include "cli/commands.hpp"
#include "fringekit/pipeline/image.hpp"

// The part of `image` that belongs to --clean.

namespace fringekit::cli {

/// Sets the members that cleaning has, but for the mask. Throws an InputError that names the flag.
void parse_clean_flags(const CleanFlags& flags, ImageSettings& settings);

/// Returns the flags that change the result, each after a blank.
std::string typed_options(const CleanFlags& flags);

/// Prints a line for a major cycle. `plane` is empty, or names one of several. `unit` is that of the visibilities.
void say_cycle(const std::string& plane, const CleanState& state, const std::string& unit);

/// Says why CLEAN stopped. Throws Error if it diverged or was interrupted, although `outputs` have been written.
void conclude_cleaning(const ImageResult& result, const std::string& outputs);

}  // namespace fringekit::cli
