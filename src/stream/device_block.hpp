#pragma once

#include <span>

#include "fringekit/model/visibilities.hpp"
#include "stream/staged_array.hpp"

namespace fringekit::detail {

/// Some rows and channels of one spectral window.
struct BlockPlace {
  BlockRange range;
  Index correlations = 0;
  std::size_t window = 0;
  VisibilitySource* source = nullptr;  ///< Null on a rank that does not read the block.

  Index row_values() const { return range.channels * correlations; }
  Index values() const { return range.rows * row_values(); }
};

/// The only form in which operators take or give visibilities. The samples are on the device. The rows are on the host,
/// because what operators make of them, such as the sky's frame at each time, is worked out there.
template <class Real>
struct DeviceBlock {
  BlockPlace place;
  std::span<const VisibilityRow> rows;
  Array<Complex<Real>***> vis;     ///< (row, channel, correlation).
  Array<float***> weight;          ///< The same, or with one channel that stands for all. Empty means all 1.
  Array<std::uint8_t***> flagged;  ///< The shape of `vis`. Empty means none.
};

}  // namespace fringekit::detail
