#pragma once

#include <memory>

#include "fringekit/imaging/gridder.hpp"

namespace fringekit {

struct DrawerOptions {
  /// The largest error in the visibility of one point, as a part of its flux. It is from `finest_drawing` to 0.1.
  double tolerance = 1e-5;
  int taps = 16;                  ///< The side of the square of pixels that share a point: 16, 32 or 48.
  Index points = Index{1} << 22;  ///< The most that are set at once, up to 2^30. Scratch grows with it.
};

template <Precision Real>
inline constexpr double finest_drawing = std::is_same_v<Real, float> ? 1e-6 : 1e-13;

/// The fastest fringe for which the tolerance holds, in turns from one pixel to the next. Along l a fringe makes
/// |u - w l / n| turns for each unit of l, and likewise along m. Since w bends it, sqrt(|w| / n^3) must be added to
/// that. More taps allow faster fringes, and so fewer pixels.
double drawing_band(const DrawerOptions& options);

namespace detail {

template <class Real, class Exec>
class DrawerState;

}  // namespace detail

/// Draws point sources on to pixels, so that the image has the visibilities of the points themselves, w included.
/// `Gridder::degrid` then gives them in a time that does not grow with the points. Such an image has negative pixels.
/// The plan owns its scratch, so no call allocates. The same calls give the same bits, on any number of threads.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class Drawer {
 public:
  /// The image is laid out as a Gridder's is, with `taps` to 65,535 pixels on a side. Throws InputError for options
  /// outside their ranges, and for `divide_by_n`.
  Drawer(const Exec& exec, const ImageGeometry& geometry, const ImageShape& shape, const DrawerOptions& options = {});
  ~Drawer();
  Drawer(Drawer&&) noexcept;
  Drawer& operator=(Drawer&&) noexcept;

  /// The memory that such a plan holds. Needs no running Kokkos.
  static Index scratch_bytes(const ImageShape& shape, const DrawerOptions& options = {});

  /// Sorts the points for the calls that follow, and waits for the instance. `lm` is (point, 2), or (point, 3) with a
  /// column that is not read. A point whose l is NaN is left out. Throws InputError if any other lies within `taps` / 2
  /// pixels of the image's edge, or beyond it.
  void set_points(const Array<const double**, Exec>& lm);

  /// Queues the adding of the points to `images`, which is (image, row, column), with `flux` as (point, image).
  void add(const Array<const Real**, Exec>& flux, const Array<Real***, Exec>& images);

 private:
  std::unique_ptr<detail::DrawerState<Real, Exec>> state_;
};

}  // namespace fringekit
