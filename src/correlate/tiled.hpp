#pragma once

#include "correlate/algorithms.hpp"
#include "correlate/tiled_device.hpp"
#include "correlate/tiled_host.hpp"

namespace fringekit::detail {

/// The largest blocks of baselines that a thread's registers hold; chosen on an H100.
template <class Terms>
constexpr auto device_tile_shape() {
#ifdef SHAPE
  return TileShape<SHAPE>{};
#else
  if constexpr (Terms::order == 1) {
    return TileShape < 64, 16, 16, is_single<typename Terms::Real> ? 2 : 1 > {};
  } else {
    return TileShape < 32, 16, 16, is_single<typename Terms::Real> ? 2 : 1 > {};
  }
#endif
}

template <int Order, class Real, class Exec>
PartCounts sum_by_tile(const Exec& exec, const Pass<Real>& pass) {
  return with_station_terms<Order>(pass, [&](auto terms) {
    using Terms = decltype(terms);
    if constexpr (is_host<Exec>) {
      return HostTileSum<Terms, Exec>::launch(exec, pass);
    } else {
      return DeviceTileSum<Terms, decltype(device_tile_shape<Terms>()), Exec>::launch(exec, pass);
    }
  });
}

#define FRINGEKIT_INSTANTIATE_TILED(Order, Real, Exec) \
  template PartCounts sum_by_tile<Order>(const Exec&, const Pass<Real>&);

}  // namespace fringekit::detail
