#pragma once

#include "validation/imaging_sums.hpp"

namespace fringekit::perf {

/// The planes, supports and kernels that OSKAR would take for these samples, so that both grid the same footprints.
test::KernelTable oskar_table(const test::Samples& samples, std::int64_t image_size, std::int64_t grid_size,
                              double pixel_rad);

}  // namespace fringekit::perf
