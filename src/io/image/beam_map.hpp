#pragma once

#include <complex>
#include <span>
#include <string>

#include "fringekit/model/image.hpp"
#include "io/files/staged_file.hpp"
#include "io/plot/chart.hpp"

namespace fringekit::detail {

/// The power with an image's coordinates, and then the extension JONES, of (y, x, feed, component, real or imaginary).
/// Leaves `file` whole and closed, for the caller to commit.
void write_beam_fits(const StagedFile& file, const SkyImage& power, std::span<const std::complex<double>> jones);

/// The power in decibels below its peak, with east to the left.
Chart draw_beam(const std::string& antenna, const SkyImage& power);

}  // namespace fringekit::detail
