#pragma once

#include <limits>
#include <string>
#include <vector>

#include "core/message.hpp"
#include "fringekit/imaging/w_transform.hpp"
#include "fringekit/imaging/weigher.hpp"
#include "operators/imaging/stokes_batch.hpp"

// Two ways to sum blocks into the layers of one plane: its Stokes parameters, and then its point-spread function.
// Each takes `add` for every block and then `take` for every layer, after which it is ready for another plane.
// `take` divides by the norm that it is given, which is the sum of every rank's own.

namespace fringekit::detail {

/// With v flipped, the Gridder's (i, j) is a SkyImage's (x, y).
inline ImageGeometry geometry_of(const ImageJob& job) {
  return {job.settings.pixel_rad, job.settings.pixel_rad, 0, 0, true, false};
}

inline ImageShape shape_of(const ImageJob& job) { return {job.settings.size, job.settings.size}; }

inline Index layers_of(const ImageJob& job) { return std::ssize(job.settings.stokes) + 1; }

/// The visibilities of a layer. Those of the last, a point at the centre, take the place of the first's.
template <class Real>
const Array<Complex<Real>**>& layer_vis(const ImageExec& exec, const PlaneSamples<Real>& samples, Index layer) {
  if (layer < std::ssize(samples.vis)) return samples.vis[layer];
  Kokkos::deep_copy(exec, samples.vis.front(), Complex<Real>(1, 0));
  return samples.vis.front();
}

template <class Real>
struct Layer {
  Array<Real**> pixels;
  double scale;  ///< To Jy/beam.
  bool x_first;
};

template <class Real>
class GridderMethod {
 public:
  GridderMethod(const ImageExec& exec, const ImageJob& job, Index samples)
      : exec_(exec), gridder_(exec, geometry_of(job), shape_of(job), {job.settings.tolerance, samples}) {
    for (Index layer = 0; layer < layers_of(job); ++layer) {
      sums_.push_back(allocate<Real**>(exec, "fringekit::make_image::layer", job.settings.size, job.settings.size));
    }
    description = message("Gridded to a tolerance of ", job.settings.tolerance);
  }

  static Index bytes(const ImageJob& job, Index samples) {
    return Gridder<Real>::scratch_bytes(geometry_of(job), shape_of(job), {job.settings.tolerance, samples}) +
           layers_of(job) * job.settings.size * job.settings.size * Index{sizeof(Real)};
  }

  /// Calls `done` after each layer, and returns how many samples it dropped.
  template <class Done>
  Index add(const PlaneSamples<Real>& samples, const WeightTotals& totals, const Done& done) {
    gridder_.set_sampling(samples.sampling());
    for (Index layer = 0; layer < std::ssize(sums_); ++layer) {
      if (is_empty_) {
        gridder_.grid(layer_vis(exec_, samples, layer), sums_[layer]);
      } else {
        gridder_.add(layer_vis(exec_, samples, layer), sums_[layer]);
      }
      done();
    }
    norm_ = (is_empty_ ? 0 : norm_) + totals.sum;
    is_empty_ = false;
    return 0;
  }

  double norm() const { return is_empty_ ? 0 : norm_; }

  Layer<Real> take(Index layer, double norm) {
    is_empty_ = true;
    return {sums_[layer], 1 / norm, true};
  }

  std::string description;

 private:
  ImageExec exec_;
  Gridder<Real> gridder_;
  std::vector<Array<Real**>> sums_;
  double norm_ = 0;
  bool is_empty_ = true;
};

/// WGridder has no mask, but skips a sample with no position.
inline void hide_masked(const ImageExec& exec, const Array<std::uint8_t**>& mask, const Array<double**>& uvw) {
  const double nowhere = std::numeric_limits<double>::quiet_NaN();
  Kokkos::parallel_for(
      "fringekit::make_image::hide_masked", Range<ImageExec>(exec, 0, static_cast<Index>(mask.size())),
      KOKKOS_LAMBDA(Index sample) {
        if (mask(sample, 0) == 0) uvw(sample, 0) = nowhere;
      });
}

template <class Real>
class WProjectionMethod {
 public:
  WProjectionMethod(const ImageExec& exec, const ImageJob& job, Index samples)
      : exec_(exec),
        kernels_(exec, field_of(job), job.survey.max_w, kernel_options(job)),
        gridder_(exec, kernels_, grid_of(job), {std::min(samples, batch)}),
        pixels_(allocate<Real**>(exec, "fringekit::make_image::layer", job.settings.size, job.settings.size)) {
    for (Index layer = 0; layer < layers_of(job); ++layer) transforms_.emplace_back(exec, field_of(job));
    description = message("W-projection with ", kernels_.support().size(), " planes, oversampled ",
                          kernels_.oversample(), " times");
  }

  static Index bytes(const ImageJob& job, Index samples) {
    return WKernels<Real>::bytes(field_of(job), job.survey.max_w, kernel_options(job)) +
           WGridder<Real>::scratch_bytes(grid_of(job), {std::min(samples, batch)}) +
           layers_of(job) * WTransform<Real>::bytes(field_of(job)) +
           job.settings.size * job.settings.size * Index{sizeof(Real)};
  }

  /// The samples that it drops are those whose kernels would cross the grid's edge.
  template <class Done>
  Index add(const PlaneSamples<Real>& samples, const WeightTotals& totals, const Done& done) {
    const auto count = static_cast<Index>(samples.mask.size());
    hide_masked(exec_, samples.mask, samples.uvw_m);
    GridTotals gridded;
    for (Index layer = 0; layer < std::ssize(transforms_); ++layer) {
      gridder_.add(samples.uvw_m, ScalarVisibilities<Real>(layer_vis(exec_, samples, layer).data(), count),
                   Array<Real*>(samples.weight.data(), count), transforms_[layer].grid());
      gridded = gridder_.take_totals();
      done();
    }
    norm_ = (is_empty_ ? 0 : norm_) + gridded.norm;
    is_empty_ = false;
    return gridded.skipped - (count - totals.used);
  }

  double norm() const { return is_empty_ ? 0 : norm_; }

  Layer<Real> take(Index layer, double norm) {
    is_empty_ = true;
    transforms_[layer].to_image(kernels_, norm, pixels_);
    return {pixels_, 1, false};
  }

  std::string description;

 private:
  static constexpr Index batch = Index{1} << 22;

  static SquareField field_of(const ImageJob& job) { return {job.settings.size, job.settings.pixel_rad}; }
  static WGridShape grid_of(const ImageJob& job) { return {w_grid_size(field_of(job)), job.settings.pixel_rad}; }

  /// The finest sampling whose table stays small. It ignores the memory limit, which must not change the image.
  static WKernelOptions kernel_options(const ImageJob& job) {
    // Each finer step gains less, and so is allowed less.
    int oversample = 32;
    for (Index most = Index{8} << 20; oversample > 4; oversample /= 2, most *= 4) {
      if (WKernels<float>::bytes(field_of(job), job.survey.max_w, {oversample}) <= most) break;
    }
    return {oversample};
  }

  ImageExec exec_;
  WKernels<Real> kernels_;
  WGridder<Real> gridder_;
  std::vector<WTransform<Real>> transforms_;
  Array<Real**> pixels_;
  double norm_ = 0;
  bool is_empty_ = true;
};

}  // namespace fringekit::detail
