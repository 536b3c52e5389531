#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "fringekit/imaging/clean_settings.hpp"
#include "fringekit/model/geometry.hpp"
#include "fringekit/model/sky.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit {

/// The Gaussian that fits the main lobe of a point-spread function. The axes are full widths at half maximum.
struct SynthesisedBeam {
  double major_rad = 0;  ///< 0 where there is no fit.
  double minor_rad = 0;
  double position_angle_rad = 0;  ///< Of the major axis, from north through east.
};

enum class PixelUnit { per_beam, per_pixel, ratio };

/// An image or a cube, in the SIN projection.
/// Pixel (y, x) is at l = -(x - width / 2) pixel_rad and m = (y - height / 2) pixel_rad, so east is at low x.
struct SkyImage {
  std::int64_t width = 0;
  std::int64_t height = 0;
  double pixel_rad = 0;
  Direction centre;
  double frequency_hz = 0;  ///< The middle of the first channel.
  double bandwidth_hz = 0;  ///< Of each channel, and the step up to the next.
  JulianDate start;
  std::string telescope;
  Vector3 telescope_itrf_m{};
  FloatWidth precision = FloatWidth::single_precision;  ///< In which it was made, and is to be stored.
  std::vector<double> pixels;                           ///< (Stokes, channel, y, x). A channel without data is NaN.
  std::vector<std::string> history;
  std::string object;  ///< The field's name.
  std::int64_t channels = 1;
  std::vector<Correlation> stokes{
      Correlation::i};                 ///< Evenly spaced among I, Q, U and V, as FITS needs them, or one parallel hand.
  std::vector<SynthesisedBeam> beams;  ///< For each channel, or empty.
  std::string spectral_frame = "TOPOCENT";  ///< The frame of `frequency_hz`, as FITS's SPECSYS names it, or empty.
  std::string unit = "Jy";                  ///< Of the visibilities.
  PixelUnit pixel_unit = PixelUnit::per_beam;
};

/// The images that one run can make.
enum class ImageProduct { image, psf, dirty, model, residual, primary_beam };

inline constexpr std::array image_products{ImageProduct::image, ImageProduct::psf,      ImageProduct::dirty,
                                           ImageProduct::model, ImageProduct::residual, ImageProduct::primary_beam};

/// An image, and what was asked for beside it.
struct ImageSet {
  SkyImage image;                 ///< The restored image of a run that cleans, or else the dirty image.
  std::optional<SkyImage> psf{};  ///< One for each channel, which serves every Stokes parameter.
  std::optional<SkyImage> dirty{};
  std::optional<SkyImage> model{};  ///< In Jy/pixel, with a channel for each sub-band if there are any.
  std::optional<SkyImage> residual{};
  std::optional<SkyImage> primary_beam{};  ///< What `image` alone has been divided by. One for each channel.
  std::optional<Sky> sources{};            ///< The components of the model's Stokes I.

  /// Null if the set lacks it.
  const SkyImage* find(ImageProduct product) const {
    if (product == ImageProduct::image) return &image;
    const auto& wanted = *std::array{&psf, &dirty, &model, &residual, &primary_beam}[static_cast<int>(product) - 1];
    return wanted ? &*wanted : nullptr;
  }
  SkyImage* find(ImageProduct product) { return const_cast<SkyImage*>(std::as_const(*this).find(product)); }
};

/// Words such as "the peak reached the threshold".
std::string reason_for(CleanStop stop);

/// A sentence, without its full stop, that says why CLEAN stopped in these planes.
std::string describe_cleaning(const std::vector<CleanState>& planes);

/// The place of some whole rows of pixels in one image of a set.
struct PixelRows {
  ImageProduct product = ImageProduct::image;
  std::int64_t stokes = 0;  ///< An index into `SkyImage::stokes`.
  std::int64_t channel = 0;
  std::int64_t first_y = 0;
};

/// Takes a set of images a few rows of pixels at a time, so that a cube need not fit in memory.
class ImageSink {
 public:
  virtual ~ImageSink() = default;

  /// Describes the images that will come. They have neither pixels nor beams.
  virtual void begin(const ImageSet& images) = 0;

  /// Takes pixels as (y, x). Every pixel comes at least once, in any order, and its last value counts.
  virtual void write(const PixelRows& place, std::span<const float> pixels) = 0;
  virtual void write(const PixelRows& place, std::span<const double> pixels) = 0;

  /// Repeats the descriptions of `begin`, now with the beams, the sources and a few more lines of history.
  virtual void finish(const ImageSet& images) = 0;
};

}  // namespace fringekit
