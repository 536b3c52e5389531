#pragma once

// Runs the public W-projection calls on host data.

#include "fringekit/imaging/w_transform.hpp"
#include "validation/arrays.hpp"
#include "validation/imaging_sums.hpp"

namespace fringekit::test {

template <class Real, class Exec>
struct DeviceSamples {
  explicit DeviceSamples(const Samples& samples)
      : uvw(to_device<double**, Exec>(samples.uvw, samples.vis.size(), 3)),
        vis(to_device<Complex<Real>*, Exec>(samples.vis, samples.vis.size())),
        weight(to_device<Real*, Exec>(samples.weight, samples.vis.size())) {}

  Array<double**, Exec> uvw;
  ScalarVisibilities<Real, Exec> vis;
  Array<Real*, Exec> weight;
};

template <class Real, class Exec>
WKernels<Real, Exec> kernels_of(const KernelTable& table) {
  return {Exec{}, to_device<Complex<Real>***, Exec>(table.quadrants, table.support.size(), table.side, table.side),
          table.support, table.oversample, table.w_scale};
}

/// Separate streams on a GPU. A CPU's instances take turns on all of its threads.
template <class Exec>
std::vector<Exec> make_instances(int count) {
#ifdef FRINGEKIT_HAS_DEVICE
  if constexpr (!detail::is_host<Exec>) {
    return Kokkos::Experimental::partition_space(Exec{}, std::vector<int>(count, 1));
  }
#endif
  return std::vector<Exec>(count);
}

/// Adds to `before`, with a WGridder if `instances` is 0 and otherwise with a SplitWGridder.
template <class Real, class Exec>
Gridded grid_on_device(const Samples& samples, const KernelTable& table, const WGridShape& shape,
                       const ComplexVector& before, Index batch, int instances = 0) {
  const DeviceSamples<Real, Exec> in(samples);
  const auto kernels = kernels_of<Real, Exec>(table);
  const auto grid = to_device<Complex<Real>**, Exec>(before, shape.size, shape.size);
  GridTotals totals;
  if (instances == 0) {
    WGridder<Real, Exec> gridder(Exec{}, kernels, shape, {batch});
    gridder.add(in.uvw, in.vis, in.weight, grid);
    totals = gridder.take_totals();
  } else {
    SplitWGridder<Real, Exec> gridder(make_instances<Exec>(instances), kernels, shape, {batch});
    gridder.add(in.uvw, in.vis, in.weight);
    totals = gridder.sum_into(grid);
  }
  return {to_host<std::complex<double>>(grid), totals.norm, totals.skipped};
}

template <class Real, class Exec>
std::vector<double> image_on_device(const Samples& samples, const SquareField& field,
                                    const WKernelOptions& options = {}) {
  double max_w = 0;
  for (std::size_t k = 2; k < samples.uvw.size(); k += 3) max_w = std::max(max_w, std::abs(samples.uvw[k]));
  const Exec exec;
  const DeviceSamples<Real, Exec> in(samples);
  const WKernels<Real, Exec> kernels(exec, field, max_w, options);
  WTransform<Real, Exec> transform(exec, field);
  WGridder<Real, Exec> gridder(exec, kernels, transform.shape(), {4096});
  gridder.add(in.uvw, in.vis, in.weight, transform.grid());
  const Array<Real**, Exec> image("image", field.size, field.size);
  transform.to_image(kernels, gridder.take_totals().norm, image);
  return to_host<double>(image);
}

}  // namespace fringekit::test
