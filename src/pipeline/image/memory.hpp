#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "core/message.hpp"
#include "pipeline/image/plane_writer.hpp"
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

/// Chooses how many samples a batch holds.
template <class Real>
class ImageMemory {
 public:
  /// With `holds_pixels` the first rank keeps the whole result. Throws InputError if the smallest batch does not fit.
  ImageMemory(const ImageJob& job, const JobSize& size, bool holds_pixels, const MemoryBudget& budget)
      : job_(job), size_(size), budget_(budget) {
    // In floating point, since an absurd size would overflow what follows.
    const double pixels = std::pow(static_cast<double>(job.settings.size), 2);
    const Index layers =
        holds_pixels && job.ranks.rank() == 0 ? job.planes.count() * (job.layers() - (job.settings.psf ? 0 : 1)) : 0;
    const double result = pixels * static_cast<double>(layers) * sizeof(double),
                 at_least = result + pixels * sizeof(Real);
    if (at_least > 0x1p40)
      require_room({static_cast<Index>(std::min(at_least, 0x1p62)), 0}, "over " + memory_text(at_least));
    result_bytes_ = static_cast<Index>(result);

    // Every batch repeats the FFTs, so one far smaller than the image would make the run endless.
    least_samples_ = std::min(size.largest_plane, std::max<Index>(1 << 12, static_cast<Index>(pixels / 4)));
    least_samples_ = std::max(std::min(least_samples_, most_samples), size.widest_row);
    require_room(bytes(least_samples_), memory_text(static_cast<double>(least_bytes())));
  }

  Index least_bytes() const { return bytes(least_samples_).total(); }

  Index batch_samples() const {
    return budget_.largest(least_samples_, std::min(size_.total, most_samples),
                           [&](Index samples) { return bytes(samples); });
  }

 private:
  static constexpr Index most_samples = Index{1} << 30;

  MemoryUse bytes(Index samples) const {
    const ImageShapes shapes(job_, size_, samples);
    return MemoryUse{result_bytes_, Imager<Real>::bytes(job_, shapes.imager)} +
           BlockStream<Real>::bytes(shapes.stream) + StokesBatch<Real>::bytes(job_, shapes.batch) +
           PlaneWriter<Real>::bytes(job_);
  }

  void require_room(const MemoryUse& use, const std::string& needed) const {
    const std::string limit = budget_.passed_limit(use);
    const Index planes =
        result_bytes_ > 0 ? job_.planes.count() * std::ssize(job_.settings.stokes) : std::ssize(job_.settings.stokes);
    require(limit.empty(), "an image of ", job_.settings.size, " x ", job_.settings.size, " pixels",
            planes > 1 ? message(" and ", planes, " planes") : "", " needs ", needed, " of memory",
            job_.settings.w_projection ? " with W-projection" : "", ", but ", limit,
            "; allow more, or ask for fewer pixels", planes > 1 ? " or planes" : "");
  }

  const ImageJob& job_;
  const JobSize& size_;
  MemoryBudget budget_;
  Index result_bytes_ = 0;
  Index least_samples_ = 0;
};

}  // namespace fringekit::detail
