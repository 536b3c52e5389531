#pragma once

#include <functional>
#include <memory>
#include <string>

#include "fringekit/imaging/weigher.hpp"
#include "operators/imaging/stokes_batch.hpp"

namespace fringekit::detail {

/// The middle of the point-spread function that the beam is fitted to, in pixels on a side.
inline constexpr Index beam_window = 256;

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

/// Weighs and grids the samples of one plane after another, and keeps its plans between them. A plane takes `count`
/// for every batch if the weights need that, then `add` for every batch, and then `take` for every layer.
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

  /// Its `clear` and `count` come before a plane's first `add`, unless the weights are natural.
  Weigher<Real>& weigher() { return weigher_; }

  /// Replaces the samples' weights by those of the image, and may overwrite their values. Calls `done` after each
  /// layer.
  WeightTotals add(const PlaneSamples<Real>& samples, const std::function<void()>& done);

  /// What the layers must be divided by; 0 if nothing has been added since the last `take`.
  double norm() const { return norm_; }

  /// `norm` is the sum of every rank's own. The result holds until the next call.
  Layer<Real> take(Index layer, double norm);

 private:
  RunExec exec_;
  Index layers_;
  Weigher<Real> weigher_;
  std::unique_ptr<GriddingMethod<Real>> method_;
  double norm_ = 0;
  bool is_empty_ = true;
};

}  // namespace fringekit::detail
