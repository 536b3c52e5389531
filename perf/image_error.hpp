#pragma once

#include <filesystem>

namespace fringekit::perf {

/// A square image or cube of Stokes I with natural weights.
struct ImageSize {
  int pixels;  ///< On a side.
  double pixel_arcsec;
  int channels_per_plane;  ///< It must divide the number of channels.
};

/// The relative L2 error of some pixels in every plane of the FITS file `image`, against a direct sum in double over
/// all of `visibilities`. That file must have evenly spaced channels, and four correlations with none flagged.
double sampled_image_error(const std::filesystem::path& visibilities, const std::filesystem::path& image,
                           const ImageSize& size);

}  // namespace fringekit::perf
