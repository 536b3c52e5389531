#pragma once

#include <algorithm>

#include "operators/imaging/imager.hpp"
#include "pipeline/image/schedule.hpp"
#include "stream/block_stream.hpp"

namespace fringekit::detail {

/// The sizes of an image's buffers, as they follow from the samples in a batch.
struct ImageShapes {
  ImageShapes(const ImageJob& job, const JobSize& size, Index samples) {
    Index correlations = 0;
    for (const VisibilitySource* window : job.windows) {
      correlations = std::max<Index>(correlations, std::ssize(window->header().correlations));
    }
    block_samples = std::max(size.widest_row, std::min(samples / 8, Index{1} << 19));
    const Index block_rows = std::min(block_samples / size.narrowest_row, Index{1} << 16);
    stream = {BlockInput::samples, block_rows, block_samples * correlations};
    batch = {samples, job.one_sample_a_row() ? samples : std::min(size.rows, samples / size.narrowest_row),
             size.widest_row, block_rows};
    // A plane with more samples than pixels spends less on its FFTs than a second sort would take.
    const Index side = job.settings.size;
    imager = {std::min(samples, size.largest_plane),
              !job.settings.psf && side >= 2 * beam_window && size.largest_plane <= side * side};
  }

  Index block_samples = 0;
  StreamShape stream;
  BatchShape batch;
  ImagerShape imager;
};

}  // namespace fringekit::detail
