#pragma once

#include <filesystem>

#include "fringekit/model/sky.hpp"

// Each format has a file of its own with a test of the content and a reader, and a row in the table in sky.cpp.

namespace fringekit::detail {

bool is_component_list(const std::filesystem::path& path);
Sky read_component_list(const std::filesystem::path& path);

/// Whether `read_sky` knows the format.
bool is_sky(const std::filesystem::path& path);

}  // namespace fringekit::detail
