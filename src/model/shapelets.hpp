#pragma once

namespace fringekit::detail {

/// As in hyperdrive and WODEN.
inline constexpr int highest_shapelet_order = 100;

}  // namespace fringekit::detail
