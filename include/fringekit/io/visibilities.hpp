#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "fringekit/model/visibilities.hpp"

namespace fringekit {

/// Opens UVH5 or a Measurement Set, whichever `path` is, and reads the headers now and the rows on demand.
/// An empty `column` stands for CORRECTED_DATA where there is one, and else for DATA.
/// Throws InputError if the file is damaged or not supported, or if the column is missing or was left unfinished.
VisibilitySet open_visibilities(const std::filesystem::path& path, const std::string& column = "");

/// A sink whose file appears at `path` on `finish`, in the format of its ending: `.uvh5` or `.ms`.
/// Destroyed before that, it leaves nothing behind.
/// Throws InputError if `path` cannot be written, or exists and `overwrite` is false.
std::unique_ptr<VisibilitySink> create_visibilities(const std::filesystem::path& path, bool overwrite);

}  // namespace fringekit
