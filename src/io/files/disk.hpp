#pragma once

#include <filesystem>

namespace fringekit::detail {

/// Waits until a file, or a folder and all that it holds, is on the disk. Throws std::system_error.
void force_to_disk(const std::filesystem::path& path);

/// Waits until the names in a folder are on the disk, as after a rename. Throws std::system_error.
void sync_folder(const std::filesystem::path& folder);

}  // namespace fringekit::detail
