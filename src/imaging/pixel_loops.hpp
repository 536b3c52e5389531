#pragma once

// Loops over the pixels of an image, in the order that suits a CPU's vectors or a GPU's neighbouring threads.
// An image has fewer than 2^32 pixels.

#include "core/backends.hpp"
#include "fringekit/core/launch.hpp"

namespace fringekit::detail {

/// A CPU's item is a whole row, and a GPU's is one pixel.
template <bool OnHost, class Body>
struct AlongRows {
  Body body;
  int columns;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    if constexpr (OnHost) {
      // Stores cannot change a local copy, so its members stay in registers.
      const Body own = body;
      for (int column = 0, end = columns; column < end; ++column) own(static_cast<int>(item), column);
    } else {
      const auto pixel = static_cast<unsigned>(item), width = static_cast<unsigned>(columns);
      body(static_cast<int>(pixel / width), static_cast<int>(pixel % width));
    }
  }
};

/// Queues `body(row, column)` for every pixel.
template <class Exec, class Body>
void for_each_pixel(const char* label, const Exec& exec, int rows, int columns, const Body& body) {
  Kokkos::parallel_for(label, Range<Exec>(exec, 0, is_host<Exec> ? rows : Index{rows} * columns),
                       AlongRows<is_host<Exec>, Body>{body, columns});
}

/// Takes a few rows at each column in turn. A CPU does so in a loop, and a GPU in neighbouring threads.
template <bool OnHost, class Body>
struct AcrossRows {
  static constexpr int band = 8;
  static constexpr int threads = OnHost ? 1 : band;

  Body body;
  int rows;

  KOKKOS_INLINE_FUNCTION void operator()(int band_index, int place) const {
    for (int k = 0; k < band; k += threads) {
      const int row = band_index * band + place % threads + k;
      if (row < rows) body(row, place / threads);
    }
  }
};

/// As `for_each_pixel`, for a body that transposes: both its reads and its writes then fill whole cache lines.
template <class Exec, class Body>
void for_each_pixel_transposing(const char* label, const Exec& exec, int rows, int columns, const Body& body) {
  using Across = AcrossRows<is_host<Exec>, Body>;
  for_each_pixel(label, exec, static_cast<int>(ceil_div(rows, Across::band)), columns * Across::threads,
                 Across{body, rows});
}

/// One image of a stack.
template <class Real, class... Properties>
auto image_at(const Kokkos::View<Real***, Properties...>& stack, Index index) {
  return Kokkos::View<Real**, Properties...>(stack.data() + index * stack.extent(1) * stack.extent(2), stack.extent(1),
                                             stack.extent(2));
}

/// This is no lambda because two files use it: nvcc then keeps a pointer for each, and the linker may pick one unset.
template <class Real>
struct AddPixel {
  const Real* image;
  Real factor;
  bool is_first;
  Real* sum;
  int columns;

  KOKKOS_INLINE_FUNCTION void operator()(int row, int column) const {
    const Index at = Index{row} * columns + column;
    sum[at] = (is_first ? 0 : sum[at]) + factor * image[at];
  }
};

/// Queues `sum += factor * image`, or with `is_first` sets `sum` to that product. The two may be one image.
template <class Exec, class Real>
void add_image(const Exec& exec, const Real* image, Real factor, bool is_first, const Array<Real**, Exec>& sum) {
  const int columns = sum.extent_int(1);
  for_each_pixel("fringekit::add_image", exec, sum.extent_int(0), columns,
                 AddPixel<Real>{image, factor, is_first, sum.data(), columns});
}

}  // namespace fringekit::detail
