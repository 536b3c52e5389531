#pragma once

// Sorts items by tile (count, scan, bucket sort) and cuts crowded tiles into pieces that workers take in turn.
// What an item is and how tiles are numbered is up to the gridder.

#include <algorithm>
#include <cstdint>

#include "core/backends.hpp"
#include "core/intrinsics.hpp"
#include "fringekit/core/launch.hpp"
#include "fringekit/core/math.hpp"

namespace fringekit::detail {

/// The tile of an item that is to be left out.
inline constexpr int no_tile = -1;

/// The sorted slots [begin, end), all of one tile.
struct TilePiece {
  int tile;
  int begin;
  int end;
};

/// An item's tile, and its place among that tile's items.
struct alignas(8) TileTicket {
  int tile;
  int rank;
};

struct TileTally {
  int items;  ///< Up to the end of the last tile.
  int pieces;
  int pieces_taken;
};

/// What kernels see of a sort.
template <class Exec>
struct SortedTiles {
  Array<TileTicket*, Exec> tickets;  ///< (item).
  Array<int*, Exec> starts;          ///< (tile + 1): its count, and after the scan its first slot.
  Array<TilePiece*, Exec> pieces;
  Array<TileTally, Exec> tally;

  KOKKOS_INLINE_FUNCTION bool has_slot(Index item) const { return tickets(item).tile != no_tile; }

  KOKKOS_INLINE_FUNCTION int slot(Index item) const {
    const TileTicket ticket = tickets(item);
    return starts(ticket.tile) + ticket.rank;
  }

  /// The index of a piece that no other worker has, or one past the last. Low tiles go first.
  KOKKOS_INLINE_FUNCTION int take_piece() const { return Kokkos::atomic_fetch_add(&tally().pieces_taken, 1); }
};

/// Gives each item its ticket. A team first counts in a small cache, so that a tile in the array's dense core costs
/// one global atomic for each team instead of one for each item.
template <class Exec, class TileOf>
struct CountByTile {
  static constexpr int items_per_team = 1024;
  static constexpr int line_bits = 10;
  static constexpr int lines = 1 << line_bits;

  struct Cache {
    int tile[lines];
    int count[lines];
    TileTicket tickets[items_per_team];
  };

  SortedTiles<Exec> sorted;
  TileOf tile_of;
  Index items;

  KOKKOS_INLINE_FUNCTION static int line_of(int tile) {
    return static_cast<int>(static_cast<std::uint32_t>(tile) * 0x9E3779B1U >> (32 - line_bits));
  }

  KOKKOS_INLINE_FUNCTION void operator()(const typename Kokkos::TeamPolicy<Exec>::member_type& team) const {
    Cache& cache = team_scratch<Cache>(team);
    const Index first = Index{team.league_rank()} * items_per_team;
    const auto count = static_cast<int>(math::min(items - first, Index{items_per_team}));

    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, int{lines}), [&](int line) {
      cache.tile[line] = no_tile;
      cache.count[line] = 0;
    });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, count), [&](int k) {
      TileTicket ticket{tile_of(first + k), 0};
      if (ticket.tile != no_tile) {
        const int line = line_of(ticket.tile);
        const int owner = Kokkos::atomic_compare_exchange(&cache.tile[line], int{no_tile}, ticket.tile);
        if (owner == no_tile || owner == ticket.tile) {
          ticket.rank = Kokkos::atomic_fetch_add(&cache.count[line], 1);
        } else {
          ticket.rank = Kokkos::atomic_fetch_add(&sorted.starts(ticket.tile), 1);
        }
      }
      cache.tickets[k] = ticket;
    });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, int{lines}), [&](int line) {
      if (cache.tile[line] == no_tile) return;
      cache.count[line] = Kokkos::atomic_fetch_add(&sorted.starts(cache.tile[line]), cache.count[line]);
    });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, count), [&](int k) {
      TileTicket ticket = cache.tickets[k];
      const int line = line_of(ticket.tile);
      if (cache.tile[line] == ticket.tile) ticket.rank += cache.count[line];
      sorted.tickets(first + k) = ticket;
    });
  }
};

// Two scans of 32 bits rather than one of 64, in which Kokkos 4.7's CUDA threads race to write the same word.

/// The tiles that one item of a scan takes. An item costs a GPU far more than a tile does, but there must be enough
/// items to keep it busy.
struct ScanRuns {
  int tiles;
  int length = std::clamp(tiles >> 18, 1, 8);

  Index count() const { return ceil_div(tiles, length); }
  KOKKOS_INLINE_FUNCTION int begin(Index run) const { return static_cast<int>(run * length); }
  KOKKOS_INLINE_FUNCTION int end(Index run) const { return begin(run) + math::min(length, tiles - begin(run)); }
};

template <class Exec>
struct ScanCounts {
  Array<int*, Exec> starts;
  ScanRuns runs;

  KOKKOS_INLINE_FUNCTION void operator()(Index run, int& before, bool is_final) const {
    for (int tile = runs.begin(run); tile < runs.end(run); ++tile) {
      const int count = starts(tile);
      if (is_final) starts(tile) = before;
      before += count;
    }
  }
};

/// Queues the turning of the first `tiles` counts into first slots.
template <class Exec>
void scan_counts(const char* label, const Exec& exec, const Array<int*, Exec>& starts, Index tiles) {
  const ScanRuns runs{static_cast<int>(tiles)};
  Kokkos::parallel_scan(label, Range<Exec>(exec, 0, runs.count()), ScanCounts<Exec>{starts, runs});
}

/// The slots of each tile, where a tile is what was sorted by.
template <class Exec>
struct WholeTiles {
  Array<int*, Exec> starts;

  KOKKOS_INLINE_FUNCTION TilePiece operator()(int tile) const { return {tile, starts(tile), starts(tile + 1)}; }
};

/// Cuts the slots that `slots_of` gives for each tile into pieces.
template <class Exec, class SlotsOf>
struct ListPieces {
  SortedTiles<Exec> sorted;
  SlotsOf slots_of;
  ScanRuns runs;
  int piece_items;

  /// Pieces are uneven so that equal items give unequal sums, whose rounding errors do not pile up in a grid.
  KOKKOS_INLINE_FUNCTION int cut(const TilePiece& all, int k) const {
    const auto jitter = static_cast<int>(static_cast<std::uint32_t>(k) * 0x9E3779B1U >> 20) * piece_items >> 13;
    return math::min(all.begin + k * piece_items + jitter, all.end);
  }

  KOKKOS_INLINE_FUNCTION void operator()(Index run, int& before, bool is_final) const {
    for (int tile = runs.begin(run); tile < runs.end(run); ++tile) {
      const TilePiece all = slots_of(tile);
      const int pieces = all.end == all.begin ? 0 : (all.end - all.begin - 1) / piece_items + 1;
      if (is_final) {
        for (int k = 0; k < pieces; ++k) sorted.pieces(before + k) = {all.tile, cut(all, k), cut(all, k + 1)};
        if (tile + 1 == runs.tiles) sorted.tally() = {all.end, before + pieces, 0};
      }
      before += pieces;
    }
  }
};

/// A gridder may sort by a finer key than its tiles, called bins here, and make pieces of runs of them.
template <class Exec>
class TileIndex {
 public:
  static constexpr Index max_items = Index{1} << 30;
  static constexpr int min_piece_items = 32;

  /// For up to `items` items at a time, in up to `bins` bins and `tiles` tiles. There are 1 to 2^31 - 1 of each.
  TileIndex(const Exec& exec, Index bins, Index tiles, Index items)
      : exec_(exec),
        sorted_{allocate<TileTicket*>(exec, "fringekit::TileIndex::tickets", items),
                allocate<int*>(exec, "fringekit::TileIndex::starts", bins + 1),
                allocate<TilePiece*>(exec, "fringekit::TileIndex::pieces", most_pieces(tiles, items)),
                allocate<TileTally>(exec, "fringekit::TileIndex::tally")} {}

  static Index bytes(Index bins, Index tiles, Index items) {
    return items * Index{sizeof(TileTicket)} + (bins + 1) * Index{sizeof(int)} +
           most_pieces(tiles, items) * Index{sizeof(TilePiece)} + Index{sizeof(TileTally)};
  }

  const SortedTiles<Exec>& sorted() const { return sorted_; }
  Index bins() const { return static_cast<Index>(sorted_.starts.extent(0)) - 1; }

  /// Queues the sort of items 0 to `items` - 1 by `bin_of(item)`. The caller then moves each item's data to its slot.
  template <class BinOf>
  void sort(Index items, Index bins, const BinOf& bin_of) {
    using Count = CountByTile<Exec, BinOf>;
    Kokkos::deep_copy(exec_, Array<int*, Exec>(sorted_.starts.data(), bins + 1), 0);
    Kokkos::TeamPolicy<Exec> teams(exec_, static_cast<int>(ceil_div(items, Count::items_per_team)),
                                   is_host<Exec> ? 1 : 256);
    teams.set_scratch_size(0, Kokkos::PerTeam(scratch_bytes<typename Count::Cache>()));
    Kokkos::parallel_for("fringekit::TileIndex::count", teams, Count{sorted_, bin_of, items});
    scan_counts("fringekit::TileIndex::scan", exec_, sorted_.starts, bins + 1);
  }

  /// Queues the listing of pieces of about `piece_items`, which is raised to `min_piece_items`. A piece may be empty.
  template <class SlotsOf>
  void list_pieces(Index tiles, const SlotsOf& slots_of, int piece_items) {
    const ScanRuns runs{static_cast<int>(tiles)};
    Kokkos::parallel_scan("fringekit::TileIndex::list_pieces", Range<Exec>(exec_, 0, runs.count()),
                          ListPieces<Exec, SlotsOf>{sorted_, slots_of, runs, std::max(piece_items, min_piece_items)});
  }

 private:
  static Index most_pieces(Index tiles, Index items) { return std::min(tiles, items) + items / min_piece_items; }

  Exec exec_;
  SortedTiles<Exec> sorted_;
};

}  // namespace fringekit::detail
