#pragma once

#include <filesystem>

namespace fringekit::detail {

/// Nothing in a layout identifies it, so it counts as `other`.
enum class FileKind { sky, beam, visibilities, other };

/// Tells which reader a file's content calls for. Throws InputError if no reader can take it.
FileKind file_kind(const std::filesystem::path& path);

}  // namespace fringekit::detail
