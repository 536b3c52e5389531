#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "fringekit/core/error.hpp"
#include "fringekit/core/types.hpp"

namespace fringekit::detail {

/// Stands for any extent in `require_shape`.
inline constexpr Index any_extent = -1;

[[noreturn]] void throw_shape_error(const char* name, const std::vector<Index>& actual,
                                    std::initializer_list<Index> expected);

/// Throws ShapeError, naming the argument and both shapes, unless `view` is dense and has these extents.
template <class View>
void require_shape(const char* name, const View& view, std::initializer_list<Index> expected) {
  bool fits = true;
  int axis = 0;
  for (const Index extent : expected) {
    fits = fits && (extent == any_extent || extent == static_cast<Index>(view.extent(axis)));
    ++axis;
  }
  if (!fits) {
    std::vector<Index> actual(expected.size());
    for (std::size_t k = 0; k < actual.size(); ++k) actual[k] = static_cast<Index>(view.extent(k));
    throw_shape_error(name, actual, expected);
  }
  if (view.size() > 0 && !view.span_is_contiguous()) {
    throw ShapeError(std::string(name) + " has gaps between its rows; expected a dense array");
  }
}

/// Names a public call for Kokkos's profiling tools, until the end of the scope.
class Region {
 public:
  explicit Region(const char* name) { Kokkos::Profiling::pushRegion(name); }
  ~Region() { Kokkos::Profiling::popRegion(); }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
};

}  // namespace fringekit::detail
