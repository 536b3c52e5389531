#pragma once

#include <functional>
#include <memory>
#include <string>

#include "fringekit/imaging/weigher.hpp"
#include "operators/imaging/stokes_batch.hpp"

namespace fringekit::detail {

/// The middle of the point-spread function that the beam is fitted to, in pixels on a side.
inline constexpr Index beam_window = 256;

/// With v flipped, the Gridder's (i, j) is a SkyImage's (x, y).
inline ImageGeometry geometry_of(const ImagingSetup& setup) {
  return {setup.settings.pixel_rad, setup.settings.pixel_rad, 0, 0, true, false};
}

inline ImageShape shape_of(const ImagingSetup& setup) { return {setup.settings.size, setup.settings.size}; }

/// One layer of a plane, on the device. It is square, and centred as the image is.
template <class Real>
struct Layer {
  Array<Real**> pixels;
  double scale;  ///< To Jy/beam.
  bool x_first;
};

struct ImagerShape {
  Index samples = 1;  ///< The most that are added at once.
  /// Whether only the middle of the PSF is gridded. That takes a second sort of the samples, and saves most of its
  /// FFTs.
  bool small_psf = false;
};

template <class Real>
class GriddingMethod;

/// Grids the samples of one plane after another, and keeps its plans between them. A plane takes `add` for every batch,
/// and then `take` for every layer.
template <class Real>
class Imager {
 public:
  Imager(const RunExec& exec, const ImagingSetup& setup, const ImagerShape& shape);
  ~Imager();
  Imager(const Imager&) = delete;
  Imager& operator=(const Imager&) = delete;

  /// On the device. Needs no running Kokkos.
  static Index bytes(const ImagingSetup& setup, const ImagerShape& shape);

  /// For the image's history.
  std::string description() const;

  /// The samples have their imaging weights, which came to `totals`. It corrects those for samples that it drops, and
  /// may overwrite the values. Calls `done` after each layer.
  void add(const PlaneSamples<Real>& samples, WeightTotals& totals, const std::function<void()>& done);

  /// What the layers must be divided by; 0 if nothing has been added since the last `take`.
  double norm() const { return norm_; }

  /// `norm` is the sum of every rank's own. The result holds until the next call.
  Layer<Real> take(Index layer, double norm);

 private:
  RunExec exec_;
  Index layers_;
  std::unique_ptr<GriddingMethod<Real>> method_;
  double norm_ = 0;
  bool is_empty_ = true;
};

}  // namespace fringekit::detail
