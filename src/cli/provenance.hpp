#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "fringekit/pipeline/runtime.hpp"

// What an output records of how it was made.

namespace fringekit::cli {

/// In hexadecimal, as sha256sum prints it.
std::string sha256(std::string_view bytes);

/// As in "Cuda", or "OpenMP (8 threads)".
std::string back_end();

/// The version and the back end, as in "fringekit 0.1.0 on Cuda".
std::string made_by();

struct Provenance {
  std::string checksums;  ///< A line for each file, as sha256sum prints it.
  std::string identity;   ///< Changes with the settings and the files' contents, but not with where the files are.
};

/// Folders among `inputs` are passed over. Throws InputError if a file cannot be read.
Provenance provenance_of(std::string_view settings, const std::vector<std::filesystem::path>& inputs);

/// Throws InputError on a rank whose identity is not the first rank's.
void require_same_inputs(const Ranks& ranks, const Provenance& provenance);

}  // namespace fringekit::cli
