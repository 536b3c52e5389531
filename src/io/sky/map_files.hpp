#pragma once

#include <filesystem>
#include <vector>

#include "io/sky/map.hpp"

namespace fringekit::detail::sky {

using Files = std::vector<std::filesystem::path>;

/// Whether it is a FITS image or a HEALPix table.
bool is_map(const std::filesystem::path& path);

/// The map as its header describes it.
SkyMap open_map(const std::filesystem::path& path, const MapOptions& options);

/// Gathers the files that each hold some planes of one map. Every other file is a group by itself.
std::vector<Files> group_map_files(const Files& paths, const MapOptions& options);

/// Reads one such group. Throws MissingMapOption for what neither the headers nor the options say.
Sky read_map(const Files& paths, const SkyOptions& options);

}  // namespace fringekit::detail::sky
