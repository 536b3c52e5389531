#pragma once

#include "correlate/algorithms.hpp"
#include "correlate/tiled_device.hpp"
#include "correlate/tiled_host.hpp"

namespace fringekit::detail {

/// The largest blocks of baselines that a thread's registers and the instruction cache hold; chosen on an H100.
template <class Terms>
constexpr auto device_tile_shape() {
  if constexpr (Terms::order == 2 && !is_single<typename Terms::Real> && device_wave_lanes == 64) {
    // AMD's compiler spills with the block that suits an H100.
    return TileShape<16, 8, 8, 4, 1>{};
  } else if constexpr (Terms::order == 2 && is_single<typename Terms::Real>) {
    return TileShape<32, 16, 8, 8, 3>{};
  } else if constexpr (Terms::order == 2) {
    return TileShape<32, 16, 8, 4, 2>{};
  } else if constexpr (is_single<typename Terms::Real>) {
    return TileShape<32, 8, 8, 8, 6>{};
  } else if constexpr (Terms::smeared) {
    return TileShape<32, 16, 8, 8, 4>{};
  } else {
    return TileShape<32, 8, 8, 4, 6>{};
  }
}

template <int Order, class Real, class Exec>
PartCounts sum_by_tile(const Exec& exec, const Pass<Real>& pass) {
  const auto launch = [&](auto terms) {
    if constexpr (is_host<Exec>) {
      return HostTileSum<decltype(terms), Exec>::launch(exec, pass);
    } else {
      if constexpr (Order == 1 && is_single<Real> && decltype(terms)::shaped && launches_early<Exec>) {
        // Tiles twice as wide stage half as much, in more scratch than a TeamPolicy has. They pay where few are ragged.
        if (pass.stations > 256 && (pass.stations - 1) % 64 >= 32) {
          return DeviceTileSum<decltype(terms), TileShape<64, 16, 16, 8, 2>, Exec>::launch(exec, pass);
        }
      }
      return DeviceTileSum<decltype(terms), decltype(device_tile_shape<decltype(terms)>()), Exec>::launch(exec, pass);
    }
  };
  if (pass.shaped()) return with_shaped_terms<Order>(pass, launch);
  return launch(StationTerms<Real, Order, false, false>{});
}

#define FRINGEKIT_INSTANTIATE_TILED(Order, Real, Exec) \
  template PartCounts sum_by_tile<Order>(const Exec&, const Pass<Real>&);

}  // namespace fringekit::detail
