#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "fringekit/model/sky.hpp"

namespace fringekit {

struct SkyOptions {
  SkyCuts cuts;
  std::optional<bool> north_at_source;  ///< Overrides what the files say of their position angles.
};

/// Reads a sky in any format that docs/skies.md lists, which is told from the content.
/// Throws InputError, naming the place, for anything that is malformed or that cannot be modelled.
Sky read_sky(const std::filesystem::path& path);

/// The sources of several files, in order. A file that is listed twice counts twice, with a warning.
Sky read_skies(const std::vector<std::filesystem::path>& paths, const SkyOptions& options = {});

}  // namespace fringekit
