#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace fringekit {

/// The same facts in two forms. docs/command-info.md lists them for each kind of file.
struct FileDescription {
  std::string text;  ///< This has one fact on each line.
  std::string json;  ///< This is one JSON object.
};

/// Describes a sky, a telescope, a beam, a gain table or visibilities, and tells which it is from the content.
/// With `png`, it also draws the sources, the antennas or the uv coverage there. Throws InputError if the file cannot
/// be read or drawn, or if the picture exists and `overwrite` is false.
FileDescription describe_file(const std::filesystem::path& path, const std::optional<std::filesystem::path>& png = {},
                              bool overwrite = false);

}  // namespace fringekit
