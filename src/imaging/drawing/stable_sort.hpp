#pragma once

// A radix sort that keeps the order of equal keys. TileIndex is quicker, but its order changes from run to run, and so
// would the bits of a sum taken in that order.

#include <bit>
#include <cstdint>
#include <utility>

#include "imaging/tile_index.hpp"

namespace fringekit::detail {

struct alignas(8) KeyedItem {
  std::uint32_t key;
  std::int32_t item;
};

/// One digit's pass. A thread takes a segment of the items in order, first to count its digits and then to move them.
template <bool Moves>
struct RadixPass {
  static constexpr int most_bits = 8;

  const KeyedItem* from;
  KeyedItem* to;
  int* places;  ///< (digit, segment).
  Index items;
  Index segment_items;
  int shift;
  int digits;

  KOKKOS_INLINE_FUNCTION void operator()(Index segment) const {
    const Index segments = ceil_div(items, segment_items), end = math::min((segment + 1) * segment_items, items);
    int next[1 << most_bits];
    for (int digit = 0; digit < digits; ++digit) next[digit] = Moves ? places[digit * segments + segment] : 0;
    FRINGEKIT_UNROLL_BY_8
    for (Index k = segment * segment_items; k < end; ++k) {
      const KeyedItem item = load_constant(from + k);
      const int place = next[item.key >> shift & (digits - 1)]++;
      if constexpr (Moves) to[place] = item;
    }
    if constexpr (!Moves) {
      for (int digit = 0; digit < digits; ++digit) places[digit * segments + segment] = next[digit];
    }
  }
};

template <class Exec>
class StableSort {
 public:
  StableSort(const Exec& exec, Index capacity)
      : exec_(exec),
        items_(allocate<KeyedItem*>(exec, "fringekit::StableSort::items", capacity)),
        spare_(allocate<KeyedItem*>(exec, "fringekit::StableSort::spare", capacity)),
        places_(allocate<int*>(exec, "fringekit::StableSort::places", most_places(capacity))) {}

  static Index bytes(Index capacity) {
    return 2 * capacity * Index{sizeof(KeyedItem)} + most_places(capacity) * Index{sizeof(int)};
  }

  /// The caller fills these before a sort, and asks again for the result.
  KeyedItem* items() const { return items_.data(); }

  /// Queues the sort of the first `count` items.
  void sort(Index count, std::uint32_t largest_key) {
    const auto key_bits = static_cast<int>(std::bit_width(largest_key));
    const Index passes = ceil_div(key_bits, most_bits), segments = ceil_div(count, segment_items);
    const auto bits = static_cast<int>(ceil_div(key_bits, passes));
    const Range<Exec> each_segment(exec_, 0, segments);
    for (int shift = 0; shift < key_bits; shift += bits) {
      Kokkos::parallel_for("fringekit::StableSort::count", each_segment, pass<false>(count, shift, bits));
      scan_counts("fringekit::StableSort::scan", exec_, places_, segments << bits);
      Kokkos::parallel_for("fringekit::StableSort::move", each_segment, pass<true>(count, shift, bits));
      std::swap(items_, spare_);
    }
  }

 private:
  static constexpr int most_bits = RadixPass<false>::most_bits;
  static constexpr Index segment_items = is_host<Exec> ? 1 << 14 : 256;

  static Index most_places(Index capacity) { return ceil_div(capacity, segment_items) << most_bits; }

  template <bool Moves>
  RadixPass<Moves> pass(Index count, int shift, int bits) const {
    return {items_.data(), spare_.data(), places_.data(), count, segment_items, shift, 1 << bits};
  }

  Exec exec_;
  Array<KeyedItem*, Exec> items_;
  Array<KeyedItem*, Exec> spare_;
  Array<int*, Exec> places_;
};

}  // namespace fringekit::detail
