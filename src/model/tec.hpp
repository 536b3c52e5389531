#pragma once

namespace fringekit::detail {

/// The phase of a ray is this many radians, times its TECU, over its frequency in Hz.
inline constexpr double phase_of_tec = -8.44797245e9;

}  // namespace fringekit::detail
