#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit {

/// The Gaussian that fits the main lobe of a point-spread function. The axes are full widths at half maximum.
struct SynthesisedBeam {
  double major_rad = 0;  ///< 0 where there is no fit.
  double minor_rad = 0;
  double position_angle_rad = 0;  ///< Of the major axis, from north through east.
};

/// An image or a cube in Jy/beam, in the SIN projection.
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
  std::string unit = "Jy";                  ///< Of the visibilities. The pixels are in this unit per beam.
};

/// The place of some whole rows of pixels in an image or in its point-spread function.
struct PixelRows {
  bool of_psf = false;
  std::int64_t stokes = 0;  ///< An index into `SkyImage::stokes`.
  std::int64_t channel = 0;
  std::int64_t first_y = 0;
};

/// Takes an image a few rows of pixels at a time, so that a cube need not fit in memory.
class ImageSink {
 public:
  virtual ~ImageSink() = default;

  /// Describes the image, and its point-spread function if one will come. Neither has pixels or beams.
  virtual void begin(const SkyImage& image, const std::optional<SkyImage>& psf) = 0;

  /// Takes pixels as (y, x). Every pixel comes at least once, in any order, and its last value counts.
  virtual void write(const PixelRows& place, std::span<const float> pixels) = 0;
  virtual void write(const PixelRows& place, std::span<const double> pixels) = 0;

  /// Repeats the descriptions of `begin`, now with the beams and with a few more lines at the end of the history.
  virtual void finish(const SkyImage& image, const std::optional<SkyImage>& psf) = 0;
};

}  // namespace fringekit
