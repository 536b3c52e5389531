#pragma once

#include <filesystem>

namespace fringekit::detail {

/// Throws InputError if `path` holds visibilities in a format that is not read, or something that is easily taken for
/// them. The message names the format and the way to convert it. Anything else passes, whether it can be read or not.
void refuse_other_formats(const std::filesystem::path& path);

}  // namespace fringekit::detail
