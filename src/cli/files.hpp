#pragma once

#include <filesystem>
#include <vector>

// What the commands that take many files share.

namespace fringekit::cli {

/// Throws InputError if two of `paths` are one file, by any name or link. Missing files are left to their readers.
void require_distinct(const std::vector<std::filesystem::path>& paths);

/// Raises the soft limit on open files, usually 1024. An observation may have thousands of parts, and each keeps its
/// lock or its columns' files open.
void allow_many_open_files();

}  // namespace fringekit::cli
