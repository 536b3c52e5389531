#pragma once

#include <filesystem>
#include <memory>

#include "fringekit/model/visibilities.hpp"

namespace fringekit {

/// A sink whose file appears at `path` on `finish`.
/// Throws InputError if `path` cannot be written, or exists and `overwrite` is false.
std::unique_ptr<VisibilitySink> create_uvh5(const std::filesystem::path& path, bool overwrite);

/// Reads the header now and the rows on demand. Throws InputError if the file is damaged or not supported.
std::unique_ptr<VisibilitySource> open_uvh5(const std::filesystem::path& path);

}  // namespace fringekit
