#pragma once

#include "correlate/algorithms.hpp"
#include "correlate/tiled_device.hpp"
#include "correlate/tiled_host.hpp"

namespace fringekit::detail {

/// The largest blocks of baselines that a thread's registers hold; chosen on an H100.
template <class Real, int Order>
using DeviceTileShape =
    std::conditional_t<Order == 1, std::conditional_t<is_single<Real>, TileShape<64, 16, 16, 8, 2>, TileShape<32, 8, 8, 8, 4>>,
                       std::conditional_t<is_single<Real>, TileShape<32, 16, 8, 8, 3>, TileShape<32, 16, 8, 4, 2>>>;

template <int Order, class Real, class Exec>
PartCounts sum_by_tile(const Exec& exec, const Pass<Real>& pass) {
  const auto launch = [&](auto terms) {
    if constexpr (is_host<Exec>) {
      return HostTileSum<decltype(terms), Exec>::launch(exec, pass);
    } else {
      return DeviceTileSum<decltype(terms), DeviceTileShape<Real, Order>, PlainProducts, Exec>::launch(exec, pass);
    }
  };
  if (pass.shaped()) return with_shaped_terms<Order>(pass, launch);
  return launch(StationTerms<Real, Order, false, false>{});
}

#define FRINGEKIT_INSTANTIATE_TILED(Order, Real, Exec) \
  template PartCounts sum_by_tile<Order>(const Exec&, const Pass<Real>&);

}  // namespace fringekit::detail
