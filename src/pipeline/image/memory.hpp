#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "core/device.hpp"
#include "model/host_limits.hpp"
#include "operators/imaging/imager.hpp"
#include "pipeline/image/plane_store.hpp"

namespace fringekit::detail {

/// What may be allocated.
struct MemoryLimits {
  Index asked = 0;  ///< Host and device together.
  Index host = 0;
  Index device = std::numeric_limits<Index>::max();
};

inline MemoryLimits host_limits(const RunOptions& options) { return {options.max_memory_bytes, spare_memory_bytes()}; }

/// Needs a running Kokkos.
inline MemoryLimits all_limits(const RunOptions& options) {
  MemoryLimits limits = host_limits(options);
  if (const std::optional<Index> free_bytes = free_device_bytes(ImageExec())) limits.device = *free_bytes / 10 * 9;
  return limits;
}

/// The working memory of one image, as it depends on the samples in a block.
template <class Real, class Method>
class ImageMemory {
 public:
  /// Throws InputError if even the smallest block does not fit.
  ImageMemory(const ImageJob& job, const JobSize& size, const MemoryLimits& limits)
      : job_(job), size_(size), limits_(limits) {
    // In floating point, since an absurd size would overflow what follows.
    const double pixels = std::pow(static_cast<double>(job.settings.size), 2);
    const double result = pixels * static_cast<double>(result_layers()) * sizeof(double);
    if (result > static_cast<double>(limits.host)) refuse("over " + text_of(result), host_text());

    // Every block repeats the FFTs, so one far smaller than the image would make the run endless.
    least_samples_ = std::min(size.largest_plane, std::max<Index>(1 << 12, static_cast<Index>(pixels / 4)));
    least_samples_ = std::max(std::min(least_samples_, most_samples), size.widest_row);
    const Bytes least = bytes(least_samples_);
    if (least.on_host() > limits.host) refuse(text_of(least.on_host()), host_text());
    if (least.device > limits.device)
      refuse(text_of(least.device), "the device has " + text_of(limits.device) + " free");
    if (least.total() > limits.asked)
      refuse(text_of(least.total()), "the limit is " + text_of(limits.asked), "raise it, or ");
  }

  Index least_bytes() const { return bytes(least_samples_).total(); }

  /// The largest block that fits.
  Index block_samples() const {
    Index fits = least_samples_, too_many = std::max(fits, std::min(size_.total, most_samples)) + 1;
    while (too_many - fits > 1) {
      const Index middle = (fits + too_many) / 2;
      const Bytes needed = bytes(middle);
      const bool within =
          needed.on_host() <= limits_.host && needed.device <= limits_.device && needed.total() <= limits_.asked;
      (within ? fits : too_many) = middle;
    }
    return fits;
  }

 private:
  static constexpr Index most_samples = Index{1} << 30;

  struct Bytes {
    Index host;
    Index device;

    Index total() const { return host + device; }
    Index on_host() const { return is_host<ImageExec> ? total() : host; }
  };

  Index result_layers() const { return planes_kept(job_) * (layers_of(job_) - (job_.settings.psf ? 0 : 1)); }

  Bytes bytes(Index samples) const {
    const BlockShape shape(job_, size_, samples);
    const Index pixels = job_.settings.size * job_.settings.size;
    // Two copies of the window, and the list of its pixels that are in the main lobe.
    const Index fitting = std::min(pixels, beam_window * beam_window) * 9 * Index{sizeof(double)};
    return {result_layers() * pixels * Index{sizeof(double)} + (is_host<ImageExec> ? 0 : pixels * Index{sizeof(Real)}) +
                fitting + BlockLoader<Real>::host_bytes(shape),
            Method::bytes(job_, std::min(samples, size_.largest_plane)) + BlockLoader<Real>::device_bytes(shape) +
                Weigher<Real>::scratch_bytes(geometry_of(job_), shape_of(job_), job_.settings.weighting)};
  }

  /// Rounded up, so that a limit of that much is enough.
  template <class Number>
  static std::string text_of(Number number) {
    const auto bytes = static_cast<double>(number);
    if (bytes < 0x1p20) return message(number, " B");
    return bytes < 0x1p34 ? message(std::ceil(bytes / 0x1p20), " MiB") : message(std::ceil(bytes / 0x1p30), " GiB");
  }

  std::string host_text() const { return "this machine can spare " + text_of(limits_.host); }

  [[noreturn]] void refuse(const std::string& needed, const std::string& limit, const char* remedy = "") const {
    const Index planes = job_.planes.count() * std::ssize(job_.settings.stokes);
    throw InputError(message("an image of ", job_.settings.size, " x ", job_.settings.size, " pixels",
                             planes > 1 ? message(" and ", planes, " planes") : "", " needs ", needed, " of memory",
                             job_.settings.w_projection ? " with W-projection" : "", ", but ", limit, "; ", remedy,
                             planes > 1 ? "ask for fewer pixels or planes" : "ask for fewer pixels"));
  }

  const ImageJob& job_;
  const JobSize& size_;
  MemoryLimits limits_;
  Index least_samples_ = 0;
};

}  // namespace fringekit::detail
