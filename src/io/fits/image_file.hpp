#pragma once

#include "fringekit/model/image.hpp"
#include "io/files/staged_file.hpp"

namespace fringekit::detail {

/// Leaves `file` whole and closed, for the caller to commit.
void write_fits(const StagedFile& file, const SkyImage& image);

}  // namespace fringekit::detail
