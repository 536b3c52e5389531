#pragma once

// What the tiled kernels on a GPU share. A team takes a square tile of stations and a few sources at a time: it writes
// their station terms to scratch, and then each thread sums its block of baselines in registers.

#include "core/teams.hpp"
#include "correlate/staged_tile.hpp"
#include "correlate/tile_schedule.hpp"

namespace fringekit::detail {

/// One thread's view of its team's tile. `Staged` is a `StagedSource`.
template <class Staged>
class TeamTile {
  using Terms = typename Staged::Terms;
  using Shape = typename Staged::Shape;
  using Real = typename Terms::Real;

  static constexpr int tile = Shape::tile, chunk = Shape::chunk;
  static_assert(Shape::threads >= 2 * tile);

 public:
  using Sums = Matrix<Real, Terms::order>[Shape::rows * Shape::columns];

  /// A thread stages the terms of one source at this many positions on each side.
  static constexpr int slots = tile * chunk / Shape::threads;
  static_assert(slots > 0);

  struct Scratch {
    Staged sources[chunk];
    StationRecord places[Terms::shaped ? 2 * tile : 1];  ///< By their positions in a line of `Staged`.
    SourceForm forms[chunk + 1];                         ///< Each is loaded a source early, so there is one to spare.
    TileJob job;
    Halver<Terms> halver;
  };

  /// A tile on the diagonal takes `diagonal_staging` times as long to stage as another.
  template <class Exec>
  static TileSchedule schedule(const Exec& exec, const Pass<Real>& pass, double diagonal_staging) {
    const auto share = [&](bool diagonal, int stations) {
      constexpr int size = Shape::rows * Shape::columns;
      // However few baselines a tile has, its team waits as long for loads and barriers.
      constexpr double staging = 0.3, least_share = 0.43;
      int blocks = 0;
      for (int k = 0; k < size; ++k) {
        blocks +=
            Shape::has_baselines(k % Shape::rows, k / Shape::rows, diagonal, Shape::columns_for(stations)) ? 1 : 0;
      }
      return std::max(least_share, staging * (diagonal ? diagonal_staging : 1) + (1 - staging) * blocks / size);
    };
    const int resident = multiprocessors(exec) * Shape::resident;
    return {pass, {.tile = tile, .grain = 2, .resident_teams = resident, .team_overhead = 8, .tapers = true}, share};
  }

  /// Waits for the pass's records. The team must meet at a barrier before it stages anything.
  KOKKOS_FORCEINLINE_FUNCTION TeamTile(const Pass<Real>& pass, const TileJob& job, int thread, Scratch& scratch)
      : pass_(pass), job_(job), thread_(thread), scratch_(scratch) {
    if (thread == 0) scratch.job = job;
    scratch.halver.template fill<Shape::threads>(thread);
    await_previous_kernel();
    let_next_kernel_start();
  }

  /// Comes after the kernel's own first loads, so that all are under way together.
  KOKKOS_FORCEINLINE_FUNCTION void load_places() {
    if constexpr (Terms::shaped) {
      reach_ = tile_reach(pass_, job_.first_p, job_.first_q, tile);
      if (thread_ < 2 * tile) scratch_.places[thread_] = pass_.records.stations[rank_at(thread_, thread_ < tile)];
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION int position(int slot) const { return thread_ / chunk + slot * (tile / slots); }

  /// Places past the last station repeat it, and their sums are dropped.
  KOKKOS_FORCEINLINE_FUNCTION int rank_at(int position, bool on_left) const {
    return math::min(on_left ? job_.first_p + Staged::Left::station_at(position)
                             : job_.first_q + Staged::Right::station_at(position - tile),
                     pass_.stations - 1);
  }

  /// Adds the envelope's and the smearing's numbers to `terms`, for this thread's first `Slots`. Then `put(staged)`
  /// writes those to scratch.
  template <int Slots, class Put>
  KOKKOS_FORCEINLINE_FUNCTION void stage(Real (&terms)[Slots][Terms::plain_size], const SourceRecord& record,
                                         const Put& put) const {
    Staged& staged = scratch_.sources[thread_ % chunk];
    const SourceForm form = Terms::form_of(record, reach_);
    const auto set_geometry = [&](auto remainders, auto&& own_terms, int slot) FRINGEKIT_INLINED {
      Terms::template set_geometry<decltype(remainders)::value>(own_terms, scratch_.places[position(slot)], record,
                                                                form, pass_.fractional_bandwidth);
    };
    FRINGEKIT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) {
      if constexpr (Terms::shaped) set_geometry(std::false_type{}, terms[slot], slot);
    }
    if (thread_ < chunk + 1) scratch_.forms[thread_] = form;
    put(staged);
    if (Terms::needs_remainders(form)) {
      FRINGEKIT_NO_UNROLL
      for (int slot = 0; slot < 2 * slots; ++slot) set_geometry(std::true_type{}, staged.station(position(slot)), slot);
    }
  }

  /// Sums the job's sources into its part. `stage_chunk(first)` stages those from `first`, between barriers. It returns
  /// `add(sums, block, with_factor)`, which is called for each in turn. `with_factor(use)` is that of `StationTerms`.
  template <class StageChunk>
  KOKKOS_FORCEINLINE_FUNCTION void sum(const StageChunk& stage_chunk) const {
    const int columns = Shape::columns_for(pass_.stations - job_.first_q);
    const int run = is_single<Real> ? longest_run : pass_.sources;
    for (int start = job_.sources.begin; start < job_.sources.end; start += run) {
      const int end = math::min(start + run, job_.sources.end);
      Sums sums;
      for (int first = start; first < end; first += chunk) {
        const int count = math::min(chunk, end - first);
        auto add = stage_chunk(first);
        if (job_.first_p == job_.first_q) {
          add_sources<true>(sums, count, columns, add);
        } else {
          add_sources<false>(sums, count, columns, add);
        }
      }
      store(sums, start == job_.sources.begin);
    }
  }

 private:
  template <bool Diagonal, int Columns = Shape::columns, class Add>
  KOKKOS_FORCEINLINE_FUNCTION void add_sources(Sums& sums, int count, int columns, Add& add) const {
    if constexpr (Columns > Shape::column_step) {
      if (columns < Columns) return add_sources<Diagonal, Columns - Shape::column_step>(sums, count, columns, add);
    }
    const auto halve = scratch_.halver.for_lane(0);
    SourceForm next_form = scratch_.forms[0];
    FRINGEKIT_NO_UNROLL
    for (int nth = 0; nth < count; ++nth) {
      const SourceForm form = next_form;
      next_form = scratch_.forms[nth + 1];
      const ThreadBlock<Staged, Diagonal, Columns> block{scratch_.sources[nth], Shape::place(thread_)};
      add(sums, block, [&](const auto& use) FRINGEKIT_INLINED { Terms::with_factor(form, block, halve, use); });
    }
  }

  /// It reads the job from scratch, or a compiler would work out the addresses early and hold them in registers.
  KOKKOS_FORCEINLINE_FUNCTION void store(const Sums& sums, bool first_run) const {
    const TileJob job = scratch_.job;
    const StationPair place = Shape::place(thread_);
    FRINGEKIT_UNROLL
    for (int k = 0; k < Shape::rows * Shape::columns; ++k) {
      const int p = job.first_p + place.p + k % Shape::rows * Shape::threads_p;
      const int q = job.first_q + place.q + k / Shape::rows * Shape::threads_q;
      if (p < q && q < pass_.stations) {
        store_part<Terms::order>(pass_, job.part, baseline_index(p, q, pass_.stations), sums[k], first_run);
      }
    }
  }

  const Pass<Real>& pass_;
  TileJob job_;
  int thread_;
  Scratch& scratch_;
  Reach reach_{};
};

}  // namespace fringekit::detail
