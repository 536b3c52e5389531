#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"

namespace fringekit {

/// Pixels in the SIN projection: (y, x) is at l = first_l + x step_l and m = first_m + y step_m about the centre.
struct PixelGrid {
  Direction centre;
  std::int64_t width = 0;
  std::int64_t height = 0;
  double first_l = 0;
  double first_m = 0;
  double step_l = 0;
  double step_m = 0;
  double turn_rad = 0;  ///< The bearing of the m axis, from north through east. Q and U stay on north and east.

  /// Where the true pixels are not quite on such a grid: by how much, and a phrase such as "in the TAN projection".
  double position_error_rad = 0;
  std::string departure{};
};

/// One Stokes parameter at one frequency.
struct ModelPlane {
  std::string name;         ///< For messages.
  int stokes = 0;           ///< 0 to 3 for I, Q, U and V.
  double frequency_hz = 0;  ///< 0 if it is not stated.
  /// Gives (y, x) in Jy, each pixel a point. It may be called again for each block, so a cube need not fit in memory.
  std::function<std::vector<double>()> read;
  double bandwidth_hz = 0;  ///< 0 if unknown.
};

/// A sky as images. A channel takes, for each Stokes parameter, the plane that is nearest in frequency, and
/// the lower of two.
struct ImageModel {
  PixelGrid grid;
  std::vector<ModelPlane> planes;
  std::string spectral_frame{};  ///< As FITS's SPECSYS names it; empty if it is not stated.
};

}  // namespace fringekit
