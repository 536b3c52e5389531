#include "operators/imaging/residual_imager.hpp"

#include <limits>
#include <utility>

#include "fringekit/core/math.hpp"
#include "imaging/pixel_loops.hpp"
#include "operators/imaging/imager.hpp"

namespace fringekit::detail {
namespace {

void copy_without_w(const RunExec& exec, const Array<double**>& uvw, const Array<double**>& flat) {
  for_each_pixel(
      "fringekit::image::drop_w", exec, uvw.extent_int(0), 3,
      KOKKOS_LAMBDA(int row, int axis) { flat(row, axis) = axis < 2 ? uvw(row, axis) : 0; });
}

/// Sets the visibilities whose image is the PSF, seen from (`x_rad`, `y_rad`) away from its centre.
template <class Real>
void shift_point(const RunExec& exec, const PlaneSamples<Real>& samples, double x_rad, double y_rad,
                 const Array<Complex<Real>**>& vis) {
  const Array<double**> uvw_m = samples.uvw_m;
  const Frequencies<> frequency_hz = samples.frequency_hz;
  for_each_pixel(
      "fringekit::image::shift_point", exec, vis.extent_int(0), vis.extent_int(1), KOKKOS_LAMBDA(int row, int channel) {
        const double path_m = uvw_m(row, 0) * x_rad - uvw_m(row, 1) * y_rad;
        vis(row, channel) = math::phasor<Real>(path_m * frequency_hz(channel) * (1 / light_speed_m_per_s));
      });
}

/// Replaces the model's visibilities, which come from the gridder times their weights, by what the data have left.
template <class Real>
void subtract_from_data(const RunExec& exec, const Complex<Real>* data, const Real* weight, Complex<Real>* model,
                        Index count) {
  const Real least_weight = std::numeric_limits<Real>::min();
  Kokkos::parallel_for(
      "fringekit::image::subtract_model", Range<RunExec>(exec, 0, count), KOKKOS_LAMBDA(Index sample) {
        const Real own = weight[sample];
        model[sample] = own >= least_weight
                            ? data[sample] - Complex<Real>(model[sample].real() / own, model[sample].imag() / own)
                            : Complex<Real>(0, 0);
      });
}

}  // namespace

template <class Real>
ResidualImager<Real>::ResidualImager(const RunExec& exec, const ImagingSetup& setup, Index samples, Index rows)
    : exec_(exec),
      size_(setup.settings.size),
      pixel_rad_(setup.settings.pixel_rad),
      gridder_(exec, geometry_of(setup), shape_of(setup), {setup.settings.tolerance, samples}),
      vis_(allocate<Complex<Real>*>(exec, "fringekit::image::residual_vis", samples)),
      flat_uvw_m_(allocate<double*>(exec, "fringekit::image::flat_uvw", 3 * std::min(rows, samples))) {}

template <class Real>
Index ResidualImager<Real>::bytes(const ImagingSetup& setup, Index samples, Index rows) {
  return Gridder<Real>::scratch_bytes(geometry_of(setup), shape_of(setup), {setup.settings.tolerance, samples}) +
         samples * Index{sizeof(Complex<Real>)} + 3 * std::min(rows, samples) * Index{sizeof(double)};
}

template <class Real>
void ResidualImager<Real>::sort(const PlaneSamples<Real>& samples) {
  if (std::exchange(sorted_edition_, samples.edition) != samples.edition) gridder_.set_sampling(samples.sampling());
}

template <class Real>
Array<Complex<Real>**> ResidualImager<Real>::vis_like(const PlaneSamples<Real>& samples) const {
  return Array<Complex<Real>**>(vis_.data(), samples.mask.extent(0), samples.mask.extent(1));
}

template <class Real>
void ResidualImager<Real>::add_psf(const PlaneSamples<Real>& samples, const Array<Real***>& parts) {
  const Array<Complex<Real>**> vis = vis_like(samples);
  const Array<double**> flat(flat_uvw_m_.data(), samples.uvw_m.extent(0), 3);
  copy_without_w(exec_, samples.uvw_m, flat);
  sorted_edition_ = -1;
  gridder_.set_sampling({flat, samples.frequency_hz, samples.weight, samples.mask});
  const double half_rad = static_cast<double>(size_) / 2 * pixel_rad_;
  for (const Index part : {1, 2}) {
    shift_point(exec_, samples, half_rad, part == 1 ? half_rad : -half_rad, vis);
    gridder_.add(vis, image_at(parts, part));
  }
  sort(samples);
  Kokkos::deep_copy(exec_, vis, Complex<Real>(1, 0));
  gridder_.add(vis, image_at(parts, 0));
}

template <class Real>
void ResidualImager<Real>::join_psf(const Array<Real***>& parts, Real factor, const Array<Real**>& wide) const {
  const auto size = static_cast<int>(size_);
  for_each_pixel(
      "fringekit::image::join_psf", exec_, 2 * size, 2 * size, KOKKOS_LAMBDA(int row, int column) {
        const int x = row - size, y = column - size, half = size / 2;
        const int across = x < 0 ? -x : x, up = x < 0 ? -y : y;
        Real value = 0;  // No two pixels are a whole width apart.
        if (x >= -half && x < half && y >= -half && y < half) {
          value = parts(0, x + half, y + half);
        } else if (across < size && up < size) {
          value = up >= 0 ? parts(1, across, up) : parts(2, across, up + size);
        }
        wide(row, column) = factor * value;
      });
}

template <class Real>
void ResidualImager<Real>::add_residual(const PlaneSamples<Real>& samples, Index stokes, const Array<Real**>& model,
                                        const Array<Real**>& image) {
  sort(samples);
  if (model.size() == 0) return gridder_.add(samples.vis[stokes], image);
  const Array<Complex<Real>**> vis = vis_like(samples);
  gridder_.degrid(model, vis);
  subtract_from_data(exec_, samples.vis[stokes].data(), samples.weight.data(), vis.data(),
                     static_cast<Index>(vis.size()));
  gridder_.add(vis, image);
}

template class ResidualImager<float>;
template class ResidualImager<double>;

}  // namespace fringekit::detail
