#pragma once

#include <type_traits>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// Calls `write` with the block in the precision that the caller asked for. A sky whose fringes nearly cancel is summed
/// in double even if that was single.
template <class Real, class Write>
void in_precision(FloatWidth asked, const VisibilityBlock<Real>& block, const Write& write) {
  if (std::is_same_v<Real, float> || asked == FloatWidth::double_precision) return write(block);
  VisibilityBlock<float> narrow{block.range, block.rows, {}, block.weight, block.flagged};
  narrow.vis.reserve(block.vis.size());
  for (const std::complex<Real>& value : block.vis) narrow.vis.emplace_back(value);
  write(narrow);
}

/// What `in_precision` allocates when it narrows a block.
inline std::int64_t narrowed_bytes(std::int64_t rows, std::int64_t values) {
  return rows * std::int64_t{sizeof(VisibilityRow)} + values * std::int64_t{sizeof(std::complex<float>) + 1};
}

}  // namespace fringekit::detail
