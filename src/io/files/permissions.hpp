#pragma once

#include <filesystem>

namespace fringekit::detail {

/// Gives `to` the mode, the access control list and, as far as this user may, the owner and group of `from`.
/// Where the group or the list cannot be kept, the group of `to` gets no more than everyone does.
void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace fringekit::detail
