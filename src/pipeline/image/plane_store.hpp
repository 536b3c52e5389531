#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/image/job.hpp"
#include "stream/ranks.hpp"

namespace fringekit::detail {

/// The middle of the point-spread function that the beam is fitted to, in pixels on a side.
inline constexpr std::int64_t beam_window = 256;

/// The first rank keeps the whole result, and the others the plane that they are at.
inline std::int64_t planes_kept(const ImageJob& job) { return job.ranks.rank() == 0 ? job.planes.count() : 1; }

/// Holds the finished planes on the host. Each has a layer for each Stokes parameter, and then its PSF.
class PlaneStore {
 public:
  PlaneStore(const ImageJob& job, FloatWidth precision);

  /// Of a PSF that is not asked for, there is only the middle.
  std::int64_t side(std::int64_t layer) const;
  std::span<double> pixels(std::int64_t plane, std::int64_t layer);

  /// Once the plane's PSF is whole. Returns whether a beam fits it.
  bool fit_beam(std::int64_t plane);

  /// Where ranks take whole planes, each gives the first the one that it made in this turn, if it had one left.
  void hand_over(std::int64_t turn);

  /// On the first rank it has the pixels and beams.
  ImageResult take() &&;

 private:
  std::int64_t place_of(std::int64_t plane) const { return job_.ranks.rank() == 0 ? plane : 0; }
  Buffers buffers_of(int rank, std::int64_t turn);
  void make_blank();

  const ImageJob& job_;
  std::int64_t stokes_;
  ImageResult result_;
  std::vector<double> psf_middle_;
};

}  // namespace fringekit::detail
