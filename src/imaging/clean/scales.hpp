#pragma once

#include <vector>

#include "fringekit/imaging/cleaner.hpp"

namespace fringekit::detail {

/// One size of component, after Offringa and Smirnov (2017). Lengths are in pixels. The first scale is a point.
struct Scale {
  double sigma = 0;  ///< Of its Gaussian, whose pixels sum to 1.
  double bias = 1;   ///< Multiplies its peak where it is compared with those of other scales.
  int border = 0;    ///< No component is centred this near to an edge.
  int stride = 1;    ///< Components are centred this far apart, since a wide one needs no finer place.
  int reach = 0;     ///< How far a minor cycle follows its PSF. The FFT that ends the pass subtracts all of it.
};

/// A mask has a bit for each scale.
inline constexpr int most_scales = 16;

inline constexpr int most_bands = 64;

/// Throws InputError for a shape that no Cleaner takes.
std::vector<Scale> scales_of(const CleanShape& shape, bool multiscale);

}  // namespace fringekit::detail
