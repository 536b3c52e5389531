#include "correlate/tensor_cores.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

#include "correlate/tensor_products.hpp"
#include "correlate/tiled_device.hpp"

namespace fringekit::detail {

template <class Real, class Exec>
PartCounts sum_by_tile_on_tensor_cores(const Exec& exec, const Pass<Real>& pass) {
  using Shape = std::conditional_t<is_single<Real>, TileShape<32, 16, 8, 8, 3>, TileShape<32, 16, 8, 4, 2>>;
  return with_shaped_terms<2>(
      pass, [&](auto terms) { return DeviceTileSum<decltype(terms), Shape, TensorProducts, Exec>::launch(exec, pass); });
}

template PartCounts sum_by_tile_on_tensor_cores(const Kokkos::Cuda&, const Pass<float>&);
template PartCounts sum_by_tile_on_tensor_cores(const Kokkos::Cuda&, const Pass<double>&);

}  // namespace fringekit::detail

#endif
