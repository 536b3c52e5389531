#include "correlate/tensor_cores.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

#include "correlate/tensor_products.hpp"
#include "correlate/tiled_device.hpp"

namespace fringekit::detail {

template <class Real, class Exec>
PartCounts sum_by_tile_on_tensor_cores(const Exec& exec, const Pass<Real>& pass) {
  return with_shaped_terms<2>(pass, [&](auto terms) {
    return DeviceTileSum<decltype(terms), MatrixTileShape<Real, true>, TensorProducts, Exec>::launch(exec, pass);
  });
}

template PartCounts sum_by_tile_on_tensor_cores(const DeviceExec&, const Pass<float>&);
template PartCounts sum_by_tile_on_tensor_cores(const DeviceExec&, const Pass<double>&);

}  // namespace fringekit::detail

#endif
