#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "fringekit/imaging/weighting.hpp"
#include "fringekit/model/visibilities.hpp"

namespace fringekit {

struct ImageSettings {
  std::int64_t size = 0;  ///< Pixels on a side; even. 0 covers the primary beam.
  double pixel_rad = 0;   ///< 0 puts four pixels across the finest fringe.
  Weighting weighting{};
  std::vector<Correlation> stokes{Correlation::i};  ///< Evenly spaced among I, Q, U and V, in that order.
  /// Overrides the headers' own, unless it is `unknown`.
  PolarisationFrame polarisation_frame = PolarisationFrame::unknown;
  std::int64_t channels_per_plane = 0;  ///< Makes a cube. 0 makes one plane of all channels.
  double min_frequency_hz = 0;          ///< Channels whose centres lie outside these two are left out.
  double max_frequency_hz = std::numeric_limits<double>::infinity();
  double tolerance = 1e-4;    ///< Of the relative L2 error against the direct sum.
  bool w_projection = false;  ///< In place of the Gridder. It is good to a few percent, whatever the tolerance.
  bool psf = false;           ///< Whether to return the point-spread function. The beam is fitted anyway.
  std::string history{};      ///< Recorded at the start of the image's history.
};

}  // namespace fringekit
