#pragma once

#include <cstdint>

#include "fringekit/model/geometry.hpp"

namespace fringekit::detail::sky {

inline constexpr std::int64_t max_nside = std::int64_t{1} << 24;

/// The longitude and latitude of a HEALPix pixel's centre (Górski et al. 2005). `pixel` is below 12 nside^2.
Direction ring_pixel_centre(std::int64_t nside, std::int64_t pixel);

/// `nside` is a power of 2.
Direction nested_pixel_centre(std::int64_t nside, std::int64_t pixel);

}  // namespace fringekit::detail::sky
