#pragma once

#include <filesystem>

namespace fringekit::detail {

/// A layout has no mark of its own, and so is among the others.
enum class FileKind { sky, beam, visibilities, other };

/// Which reader a file's content calls for. Throws InputError if no reader can take it.
FileKind file_kind(const std::filesystem::path& path);

}  // namespace fringekit::detail
