#pragma once

#include <cstdint>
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

}  // namespace fringekit
