#pragma once

#include <cstdint>
#include <vector>

#include "operators/imaging/setup.hpp"

namespace fringekit::detail {

/// The plane of a mask that serves one plane of an image: of its Stokes parameter if it has any, and nearest in
/// frequency.
const ModelPlane& mask_plane_for(const ImageModel& mask, Correlation stokes, double frequency_hz);

/// Gives each pixel of the image, as (x, y), a 1 if the mask's nearest pixel on the sky is not 0.
std::vector<std::uint8_t> resample_mask(const PixelGrid& grid, const ModelPlane& plane, const ImagingSetup& setup);

}  // namespace fringekit::detail
