#pragma once

// The tiled correlator for any GPU. Each thread multiplies its own baselines' Jones terms.

#include "correlate/team_tile.hpp"

namespace fringekit::detail {

template <class Terms, class Shape, class Exec>
class DeviceTileSum {
  using Real = typename Terms::Real;
  using Staged = StagedSource<Terms, Shape>;
  using Tile = TeamTile<Staged>;
  using Jones = Matrix<Real, Terms::order>;

  static constexpr int slots = Tile::slots;

 public:
  static constexpr int threads = Shape::threads;
  static constexpr int resident = Shape::resident;
  using Scratch = typename Tile::Scratch;

  static PartCounts launch(const Exec& exec, const Pass<Real>& pass) {
    const TileSchedule schedule = Tile::schedule(exec, pass, 0.7);
    const char* const label = "fringekit::Correlator::sum_by_tile";
    // Plain 2 x 2 products are the portable path that the vendor's is tested against, launch included.
    if constexpr (Terms::order == 2) {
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
    Tile tile(pass_, job, thread, scratch);
    int stations[2 * slots];
    for (int slot = 0; slot < 2 * slots; ++slot) {
      const int rank = tile.rank_at(tile.position(slot), slot < slots);
      stations[slot] = Terms::shaped ? pass_.records.ranks[rank].index : rank;
    }
    tile.load_places();
    tile.sum([&](int first) FRINGEKIT_INLINED {
      const int source = math::min(first + thread % Shape::chunk, job.sources.end - 1);
      job.first_p == job.first_q ? stage<true>(team, tile, stations, source)
                                 : stage<false>(team, tile, stations, source);
      return AddProducts{};
    });
  }

 private:
  DeviceTileSum(const Pass<Real>& pass, const TileSchedule& schedule) : pass_(pass), schedule_(schedule) {}

  /// On the diagonal, each station's terms serve both sides.
  template <bool Diagonal, class Team>
  KOKKOS_FORCEINLINE_FUNCTION void stage(const Team& team, const Tile& tile, const int (&stations)[2 * slots],
                                         int source) const {
    constexpr int distinct = Diagonal ? slots : 2 * slots;
    SourceRecord record{};
    if constexpr (Terms::shaped) record = pass_.records.sources[source];
    const auto brightness = Brightness<Real, Terms::order>::of(pass_, source);
    Real terms[distinct][Terms::plain_size];
    FRINGEKIT_UNROLL
    for (int slot = 0; slot < distinct; ++slot) {
      const Jones jones = load_jones<Terms::order>(pass_, stations[slot], source);
      for (int field = 0; field < Jones::size; ++field) terms[slot][field] = jones[field];
    }
    // The loads are under way meanwhile.
    team.team_barrier();
    tile.stage(terms, record, [&](Staged& staged) FRINGEKIT_INLINED {
      FRINGEKIT_UNROLL
      for (int slot = 0; slot < distinct; ++slot) {
        const int position = tile.position(slot);
        if (Diagonal) {
          staged.put(Shape::tile + Staged::Right::position_of(Staged::Left::station_at(position)), terms[slot]);
        }
        if (slot < slots) brightness.apply(terms[slot]);
        staged.put(position, terms[slot]);
      }
    });
    team.team_barrier();
  }

  struct AddProducts {
    template <class Block, class WithFactor>
    KOKKOS_FORCEINLINE_FUNCTION void operator()(typename Tile::Sums& sums, const Block& block,
                                                const WithFactor& with_factor) const {
      with_factor([&](const auto& factor) FRINGEKIT_INLINED {
        Jones left[Block::rows], right[Block::columns];
        FRINGEKIT_UNROLL
        for (int field = 0; field < Jones::size; ++field) {
          const auto p = block.left(field);
          const auto q = block.right(field);
          for (int k = 0; k < Block::rows; ++k) left[k][field] = p.at[k];
          for (int k = 0; k < Block::columns; ++k) right[k][field] = q.at[k];
        }
        block.each([&](int k) {
          add_product<Terms::order>(sums[k], factor(k), left[k % Block::rows], right[k / Block::rows]);
        });
      });
    }
  };

  Pass<Real> pass_;
  TileSchedule schedule_;
};

}  // namespace fringekit::detail
