#pragma once

#include <filesystem>

#include "fringekit/model/sky.hpp"

namespace fringekit {

/// Reads a WSClean or makesourcedb component list. The format is told from the content.
/// Throws InputError, naming the line and column, for anything that is malformed or that cannot be modelled.
Sky read_sky(const std::filesystem::path& path);

}  // namespace fringekit
