#pragma once

#include <cstdint>
#include <vector>

#include "fringekit/model/image.hpp"

namespace fringekit::detail {

/// Fits the main lobe of a square `psf`, which is laid out as a SkyImage and is 1 at its centre.
/// The beam is all zeros if the lobe is no ellipse, as with one baseline.
SynthesisedBeam fit_beam(const std::vector<double>& psf, std::int64_t size, double pixel_rad);

}  // namespace fringekit::detail
