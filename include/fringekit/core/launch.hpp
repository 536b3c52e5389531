#pragma once

#include <type_traits>

#include "fringekit/core/error.hpp"
#include "fringekit/core/types.hpp"

namespace fringekit {

/// The fewest blocks of `block` > 0 that cover `count` >= 0. It cannot overflow.
KOKKOS_INLINE_FUNCTION constexpr Index ceil_div(Index count, Index block) {
  return count / block + (count % block != 0 ? 1 : 0);
}

/// Up to three extents or indices; x varies fastest.
struct Index3 {
  Index x = 1;
  Index y = 1;
  Index z = 1;
};

/// The blocks that cover a box of items, numbered as the league of a TeamPolicy.
struct LaunchGrid {
  Index3 blocks;

  KOKKOS_INLINE_FUNCTION constexpr Index size() const { return blocks.x * blocks.y * blocks.z; }

  KOKKOS_INLINE_FUNCTION constexpr Index3 block(Index rank) const {
    return {rank % blocks.x, rank / blocks.x % blocks.y, rank / blocks.x / blocks.y};
  }
};

/// Throws InputError for a negative count, an empty block, or more blocks than a league can hold.
inline LaunchGrid launch_grid(const Index3& items, const Index3& block) {
  if (items.x < 0 || items.y < 0 || items.z < 0 || block.x < 1 || block.y < 1 || block.z < 1) {
    throw InputError("launch_grid: counts must be 0 or more, and blocks 1 or more");
  }
  const Index3 blocks{ceil_div(items.x, block.x), ceil_div(items.y, block.y), ceil_div(items.z, block.z)};
  if (static_cast<double>(blocks.x) * static_cast<double>(blocks.y) * static_cast<double>(blocks.z) > INT32_MAX) {
    throw InputError("launch_grid: more than 2^31 - 1 blocks");
  }
  return {blocks};
}

}  // namespace fringekit
