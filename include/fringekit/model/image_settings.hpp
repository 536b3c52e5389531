#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/imaging/clean_settings.hpp"
#include "fringekit/imaging/weighting.hpp"
#include "fringekit/model/image_model.hpp"
#include "fringekit/model/prediction.hpp"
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

  std::optional<JulianDate> start{};  ///< Rows whose middles lie outside these two times, in UTC, are left out.
  std::optional<JulianDate> end{};
  std::optional<Direction> centre{};  ///< Of the image, in place of the data's phase centre.

  /// Divides the image by the average of this instrument's primary beams. Its gains and pointing errors are not read.
  std::optional<SkyPredictionSettings> instrument{};
  double beam_cutoff = 0.1;   ///< The image is NaN where that average is lower.
  bool primary_beam = false;  ///< Whether to return the average.

  /// Makes the result a restored image. The members that follow need it.
  std::optional<CleanSettings> clean{};
  std::int64_t subbands = 1;         ///< Cuts the band into equal parts that are cleaned together. Not for a cube.
  std::optional<ImageModel> mask{};  ///< Components are centred only where it is not 0. It may have any pixels.
  bool dirty = false;                ///< These four say what to return beside the image.
  bool model = false;
  bool residual = false;
  bool sources = false;
  /// Told of the dirty image and of each major cycle, with the indices of the plane.
  std::function<void(std::int64_t stokes, std::int64_t channel, const CleanState& state)> report_cycle{};
};

}  // namespace fringekit
