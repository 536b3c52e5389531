#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "core/message.hpp"
#include "pipeline/image/channel_maker.hpp"

namespace fringekit::detail {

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
        holds_pixels && job.ranks.rank() == 0 ? job.planes.image_channels() * std::ssize(job.outputs()) : 0;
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
    const MemoryUse maker = job_.settings.clean ? cleaning_bytes<Real>(job_, shapes)
                                                : MemoryUse{0, Imager<Real>::bytes(job_, shapes.imager)};
    return MemoryUse{result_bytes_, 0} + maker + SampleFeed<Real>::bytes(job_, shapes) + PlaneWriter<Real>::bytes(job_);
  }

  void require_room(const MemoryUse& use, const std::string& needed) const {
    const std::string limit = budget_.passed_limit(use);
    const Index planes = result_bytes_ > 0 ? job_.planes.image_channels() * std::ssize(job_.settings.stokes)
                                           : std::ssize(job_.settings.stokes);
    require(limit.empty(), "an image of ", job_.settings.size, " x ", job_.settings.size, " pixels",
            planes > 1 ? message(" and ", planes, " planes") : "", " needs ", needed, " of memory",
            job_.settings.w_projection ? " with W-projection"
            : job_.settings.clean      ? " to be cleaned"
                                       : "",
            ", but ", limit, "; allow more, or ask for fewer pixels",
            planes > 1                 ? " or planes"
            : job_.planes.are_subbands ? " or sub-bands"
                                       : "");
  }

  const ImageJob& job_;
  const JobSize& size_;
  MemoryBudget budget_;
  Index result_bytes_ = 0;
  Index least_samples_ = 0;
};

}  // namespace fringekit::detail
