#pragma once

#include <algorithm>
#include <limits>

#include "correlate/pass.hpp"

namespace fringekit::detail {

/// One team's work: a tile of the station pairs p <= q, over a range of sources.
struct TileJob {
  int first_p;
  int first_q;
  int part;
  SourceRange sources;
};

/// Cuts each tile's sources into as many parts as fill the device with teams of equal work.
class TileSchedule {
 public:
  struct Costs {
    int tile;            ///< Stations on a side.
    int grain;           ///< Sources taken at a time.
    int resident_teams;  ///< That run at once.
    int team_overhead;   ///< Starting a team and adding its part, in sources.
  };

  /// `share(diagonal, columns)` is the work of a tile with that many stations q, over that of a whole one.
  template <class Real, class Share>
  TileSchedule(const Pass<Real>& pass, const Costs& costs, const Share& share)
      : sources_(pass.sources),
        grain_(costs.grain),
        last_(static_cast<int>((pass.stations - 1) / costs.tile)),
        smeared_(pass.smeared) {
    double shares[tile_kinds];
    double total = 0;
    for (int kind = 0; kind < tile_kinds; ++kind) {
      const int columns = (kind & in_last_column) != 0 ? pass.stations - last_ * costs.tile : costs.tile;
      shares[kind] = tiles_of(kind) > 0 ? share((kind & on_diagonal) != 0, columns) : 0;
      total += shares[kind] * tiles_of(kind);
    }
    const auto first_waves = static_cast<int>(total / costs.resident_teams) + 1;
    double shortest = std::numeric_limits<double>::infinity();
    for (int waves = first_waves; waves <= 8 * first_waves; waves += first_waves) {
      PartCounts counts{{}, costs.tile};
      double longest = 0;
      for (int kind = 0; kind < tile_kinds; ++kind) {
        const int most = std::min<int>(pass.most_parts, ceil_div(sources_, std::max(grain_, costs.team_overhead)));
        counts.of_kind[kind] =
            std::clamp(static_cast<int>(shares[kind] / total * waves * costs.resident_teams), 1, most);
        longest = std::max(longest, shares[kind] * sources_ / counts.of_kind[kind]);
      }
      // The shares are estimates, so the last wave ends raggedly.
      const auto rounds = static_cast<double>(ceil_div(teams(counts), costs.resident_teams));
      const double time = rounds * (longest + costs.team_overhead) + 0.1 * longest;
      if (time < shortest) {
        shortest = time;
        counts_ = counts;
      }
    }
  }

  const PartCounts& counts() const { return counts_; }
  int teams() const { return teams(counts_); }

  KOKKOS_FORCEINLINE_FUNCTION TileJob job(int rank) const { return smeared_ ? job_by_column(rank) : job_by_part(rank); }

 private:
  /// From the last column of tiles, whose stations are the farthest out and so the most work. Teams that run together
  /// then take the same formulae, which keeps those in the instruction cache.
  KOKKOS_FORCEINLINE_FUNCTION TileJob job_by_column(int rank) const {
    int column = last_, above = counts_.of_kind[in_last_column], on = counts_.of_kind[in_last_column | on_diagonal];
    while (rank >= column * above + on) {
      rank -= column-- * above + on;
      above = counts_.of_kind[0];
      on = counts_.of_kind[on_diagonal];
    }
    const bool diagonal = rank >= column * above;
    const int row = diagonal ? column : rank % column, part = diagonal ? rank - column * above : rank / column;
    return {row * counts_.tile, column * counts_.tile, part, part_range(sources_, part, diagonal ? on : above, grain_)};
  }

  /// Teams that run together read the same sources, which keeps those in the cache.
  KOKKOS_FORCEINLINE_FUNCTION TileJob job_by_part(int rank) const {
    int kind = 0, parts = counts_.of_kind[0];
    FRINGEKIT_UNROLL
    for (int next = 1; next < tile_kinds; ++next) {
      if (kind + 1 < next || rank < tiles_of(kind) * parts) continue;
      rank -= tiles_of(kind) * parts;
      kind = next;
      parts = counts_.of_kind[next];
    }
    const int index = rank % tiles_of(kind), part = rank / tiles_of(kind);
    StationPair tile{kind == tile_kinds - 1 ? last_ : index, kind == on_diagonal ? index : last_};
    if (kind == 0) tile = baseline_stations(index, last_);
    return {tile.p * counts_.tile, tile.q * counts_.tile, part, part_range(sources_, part, parts, grain_)};
  }

  KOKKOS_FUNCTION int tiles_of(int kind) const {
    return kind == 0 ? last_ * (last_ - 1) / 2 : kind == tile_kinds - 1 ? 1 : last_;
  }

  int teams(const PartCounts& counts) const {
    int sum = 0;
    for (int kind = 0; kind < tile_kinds; ++kind) sum += tiles_of(kind) * counts.of_kind[kind];
    return sum;
  }

  int sources_;
  int grain_;
  int last_;  // The index of the last tile on a side.
  bool smeared_;
  PartCounts counts_;
};

/// The work is cut up for this many teams on a CPU, whatever its threads, so that they do not change the result.
inline constexpr int host_teams = 128;

}  // namespace fringekit::detail
