#pragma once

// The tiled correlator on a GPU. A team takes a square tile of stations and a few sources at a time: it writes their
// station terms to scratch, and then each thread sums its block of baselines in registers.

#include "core/teams.hpp"
#include "correlate/staged_tile.hpp"
#include "correlate/tile_schedule.hpp"

namespace fringekit::detail {

/// Each thread multiplies its own baselines' Jones terms.
struct PlainProducts {
  template <int Order, class Real, class Factor, class Block>
  KOKKOS_FORCEINLINE_FUNCTION static void add(Matrix<Real, Order> (&sums)[Block::size], const Factor& factor,
                                              const Block& block, int /*thread*/) {
    Matrix<Real, Order> left[Block::rows], right[Block::columns];
    FRINGEKIT_UNROLL
    for (int field = 0; field < Matrix<Real, Order>::size; ++field) {
      const auto p = block.left(field);
      const auto q = block.right(field, block.place.q);
      for (int k = 0; k < Block::rows; ++k) left[k][field] = p.at[k];
      for (int k = 0; k < Block::columns; ++k) right[k][field] = q.at[k];
    }
    block.each([&](int k) { add_product<Order>(sums[k], factor(k), left[k % Block::rows], right[k / Block::rows]); });
  }
};

template <class Terms, class Shape, class Products, class Exec>
class DeviceTileSum {
  using Real = typename Terms::Real;
  using Staged = StagedSource<Terms, Shape>;
  using Sum = Matrix<Real, Terms::order>;
  using Sums = Sum[Shape::rows * Shape::columns];

  static constexpr int tile = Shape::tile;
  static constexpr int chunk = Shape::chunk;
  /// A thread stages one source for this many stations on each side.
  static constexpr int slots = tile * chunk / Shape::threads;
  static_assert(slots > 0 && HalvingTable::size % Shape::threads == 0);

  static constexpr bool has_table = Terms::gaussian && !is_single<Real>;

  static constexpr int piece_size = math::min<int>(Sum::size, 16 / sizeof(Real));
  static constexpr int pieces = Sum::size / piece_size;

  /// The next chunk's inputs, copied while this one is summed. Each thread has the Jones terms that it will stage.
  struct Ahead {
    Packed<Real, piece_size> jones[2 * slots][pieces][Shape::threads];
    SourceRecord records[chunk];
    Packed<Real, 4> stokes[chunk];
  };

  struct OwnStations {
    int stations[2 * slots];
    Reach reach;
  };

  static double share(bool diagonal, int stations) {
    constexpr int size = Shape::rows * Shape::columns;
    constexpr double staging = 0.25;
    if (diagonal && stations == 1) return 0;
    int blocks = 0;
    for (int k = 0; k < size; ++k) {
      blocks += Shape::has_baselines(k % Shape::rows, k / Shape::rows, diagonal, Shape::columns_for(stations)) ? 1 : 0;
    }
    return staging * (diagonal ? 0.7 : 1) + (1 - staging) * blocks / size;
  }

 public:
  static constexpr int threads = Shape::threads;
  static constexpr int resident = Shape::resident;

  struct Scratch {
    Staged sources[chunk];
    StationRecord places[Terms::shaped ? 2 * tile : 1];  ///< By their positions in a field of `Staged`.
    std::conditional_t<Shape::copies_ahead, Ahead, char> ahead;
    std::conditional_t<has_table, HalvingTable, char> halve;
  };

  static PartCounts launch(const Exec& exec, const Pass<Real>& pass) {
    const TileSchedule schedule(pass, {tile, 2, multiprocessors(exec) * resident, 8}, share);
    const char* const label = "fringekit::Correlator::sum_by_tile";
    // Plain 2 x 2 products are the portable path that the vendor's is tested against, launch included.
    if constexpr (Terms::order == 2 && std::is_same_v<Products, PlainProducts>) {
      launch_teams(label, exec, schedule.teams(), DeviceTileSum(pass, schedule));
    } else {
      launch_early(label, exec, schedule.teams(), DeviceTileSum(pass, schedule));
    }
    return schedule.counts();
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    const TileJob job = schedule_.job(team.league_rank());
    const int thread = team.team_rank();
    if constexpr (has_table) {
      FRINGEKIT_UNROLL
      for (int k = 0; k < HalvingTable::size; k += threads) scratch.halve.fill(k + thread);
    }
    await_previous_kernel();
    let_next_kernel_start();
    if (job.first_p + 1 == pass_.stations) return;

    OwnStations own{};
    for (int slot = 0; slot < 2 * slots; ++slot) {
      const int rank = rank_at(job, position(thread, slot), slot < slots);
      own.stations[slot] = Terms::shaped ? pass_.records.ranks[rank].index : rank;
    }
    if constexpr (Terms::shaped) {
      own.reach = tile_reach(pass_, job.first_p, job.first_q, tile);
      if (thread < 2 * tile) scratch.places[thread] = pass_.records.stations[rank_at(job, thread, thread < tile)];
    }
    if constexpr (Shape::copies_ahead) {
      copy_ahead(scratch.ahead, job, own, job.sources.begin, thread);
    }

    const int columns = Shape::columns_for(pass_.stations - job.first_q);
    const int run = is_single<Real> ? longest_run : pass_.sources;
    for (int start = job.sources.begin; start < job.sources.end; start += run) {
      const int end = math::min(start + run, job.sources.end);
      Sums sums;
      for (int first = start; first < end; first += chunk) {
        const int count = math::min(chunk, end - first);
        if (job.first_p == job.first_q) {
          stage<true>(team, scratch, job, own, first);
          add_sources<true>(sums, scratch, count, columns, thread);
        } else {
          stage<false>(team, scratch, job, own, first);
          add_sources<false>(sums, scratch, count, columns, thread);
        }
      }
      store(sums, job, Shape::place(thread), start == job.sources.begin);
    }
  }

 private:
  DeviceTileSum(const Pass<Real>& pass, const TileSchedule& schedule) : pass_(pass), schedule_(schedule) {}

  KOKKOS_FORCEINLINE_FUNCTION static int position(int thread, int slot) {
    return thread / chunk + slot * (tile / slots);
  }

  /// Places past the last station repeat it, and their sums are dropped.
  KOKKOS_FORCEINLINE_FUNCTION int rank_at(const TileJob& job, int position, bool on_left) const {
    return math::min(on_left ? job.first_p + Staged::Left::station_at(position)
                             : job.first_q + Staged::Right::station_at(position - tile),
                     pass_.stations - 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION static int own_source(const TileJob& job, int first, int thread) {
    return math::min(first + thread % chunk, job.sources.end - 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION void copy_ahead(Ahead& ahead, const TileJob& job, const OwnStations& own, int first,
                                              int thread) const {
    if (first >= job.sources.end) return;
    const int source = own_source(job, first, thread), word = thread / chunk;
    FRINGEKIT_UNROLL
    for (int slot = 0; slot < 2 * slots; ++slot) {
      if (slot >= slots && job.first_p == job.first_q) break;
      const auto* const jones =
          reinterpret_cast<const Real*>(jones_address<Terms::order>(pass_, own.stations[slot], source));
      for (int piece = 0; piece < pieces; ++piece)
        start_copy(ahead.jones[slot][piece][thread], jones + piece * piece_size);
    }
    if (word < 4) {
      using Word = Packed<double, 2>;
      static_assert(sizeof(SourceRecord) == 4 * sizeof(Word));
      start_copy(ahead.stokes[thread % chunk].at[word], pass_.stokes + 4 * source + word);
      if constexpr (Terms::shaped) {
        start_copy(reinterpret_cast<Word*>(ahead.records + thread % chunk)[word],
                   reinterpret_cast<const Word*>(pass_.records.sources + source) + word);
      }
    }
    end_batch_of_copies();
  }

  /// On the diagonal, each station's terms serve both sides.
  template <bool Diagonal, class Team>
  KOKKOS_FORCEINLINE_FUNCTION void stage(const Team& team, Scratch& scratch, const TileJob& job, const OwnStations& own,
                                         int first) const {
    const int thread = team.team_rank();
    Staged& staged = scratch.sources[thread % chunk];
    constexpr int distinct = Diagonal ? slots : 2 * slots;
    SourceRecord record{};
    Brightness<Real, Terms::order> brightness;
    Real values[distinct][Terms::plain_size];
    if constexpr (Shape::copies_ahead) {
      await_copies<0>();
      team.team_barrier();
      if constexpr (Terms::shaped) record = scratch.ahead.records[thread % chunk];
      brightness = brightness.of(scratch.ahead.stokes[thread % chunk].at);
      FRINGEKIT_UNROLL
      for (int k = 0; k < distinct * pieces; ++k) {
        const auto piece = scratch.ahead.jones[k / pieces][k % pieces][thread];
        for (int n = 0; n < piece_size; ++n) values[k / pieces][k % pieces * piece_size + n] = piece.at[n];
      }
    } else {
      const int source = own_source(job, first, thread);
      if constexpr (Terms::shaped) record = pass_.records.sources[source];
      brightness = brightness.of(pass_, source);
      FRINGEKIT_UNROLL
      for (int slot = 0; slot < distinct; ++slot) {
        const Sum jones = load_jones<Terms::order>(pass_, own.stations[slot], source);
        for (int field = 0; field < Sum::size; ++field) values[slot][field] = jones[field];
      }
      // The loads are under way meanwhile.
      team.team_barrier();
    }
    const SourceForm form = Terms::form_of(record, own.reach);
    const auto set_geometry = [&](auto remainders, auto&& terms, int slot) FRINGEKIT_INLINED {
      Terms::template set_geometry<decltype(remainders)::value>(terms, scratch.places[position(thread, slot)], record,
                                                                form, pass_.fractional_bandwidth);
    };
    FRINGEKIT_UNROLL
    for (int slot = 0; slot < distinct; ++slot) {
      if constexpr (Terms::shaped) set_geometry(std::false_type{}, values[slot], slot);
    }

    if (thread < chunk) staged.form = form;
    FRINGEKIT_UNROLL
    for (int slot = 0; slot < distinct; ++slot) {
      const auto put = [&](int at) {
        for (int field = 0; field < Terms::plain_size; ++field) staged.fields[field][at] = values[slot][field];
      };
      if (Diagonal) put(tile + Staged::Right::position_of(Staged::Left::station_at(position(thread, slot))));
      if (slot < slots) brightness.apply(values[slot]);
      put(position(thread, slot));
    }
    if (Terms::needs_remainders(form)) {
      FRINGEKIT_NO_UNROLL
      for (int slot = 0; slot < 2 * slots; ++slot) {
        set_geometry(std::true_type{}, Strided<Real, Staged::line>{&staged.fields[0][position(thread, slot)]}, slot);
      }
    }
    team.team_barrier();
    if constexpr (Shape::copies_ahead) copy_ahead(scratch.ahead, job, own, first + chunk, thread);
  }

  template <bool Diagonal, int Columns = Shape::columns>
  KOKKOS_FORCEINLINE_FUNCTION static void add_sources(Sums& sums, const Scratch& scratch, int count, int columns,
                                                      int thread) {
    if constexpr (Columns > Shape::column_step) {
      if (columns < Columns) {
        return add_sources<Diagonal, Columns - Shape::column_step>(sums, scratch, count, columns, thread);
      }
    }
    const auto halve = [&](Real x) {
      if constexpr (has_table) {
        return scratch.halve(x);
      } else {
        return native_exp2(-x);
      }
    };
    SourceForm next_form = scratch.sources[0].form;
    FRINGEKIT_NO_UNROLL
    for (int source = 0; source < count; ++source) {
      const SourceForm form = next_form;
      next_form = scratch.sources[(source + 1) % chunk].form;
      const ThreadBlock<Terms, Shape, Diagonal, Columns> block{scratch.sources[source], Shape::place(thread)};
      Terms::with_factor(form, block, halve,
                         [&](const auto& factor) FRINGEKIT_INLINED { Products::add(sums, factor, block, thread); });
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const Sums& sums, const TileJob& job, StationPair place,
                                         bool first_run) const {
    FRINGEKIT_UNROLL
    for (int k = 0; k < Shape::rows * Shape::columns; ++k) {
      const int p = job.first_p + place.p + k % Shape::rows * Shape::threads_p;
      const int q = job.first_q + place.q + k / Shape::rows * Shape::threads_q;
      if (p < q && q < pass_.stations) {
        store_part<Terms::order>(pass_, job.part, baseline_index(p, q, pass_.stations), sums[k], first_run);
      }
    }
  }

  Pass<Real> pass_;
  TileSchedule schedule_;
};

}  // namespace fringekit::detail
