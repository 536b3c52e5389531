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
    int tile;               ///< Stations on a side.
    int grain;              ///< Sources taken at a time.
    int resident_teams;     ///< That run at once.
    double diagonal_share;  ///< The work of a tile on the diagonal, over that of a whole one.
    int team_overhead;      ///< Starting a team and adding its part, in sources.
  };

  template <class Real>
  TileSchedule(const Pass<Real>& pass, const Costs& costs)
      : sources_(pass.sources), grain_(costs.grain), tiles_(static_cast<int>(ceil_div(pass.stations, costs.tile))) {
    const int most = std::min<int>(pass.most_parts, ceil_div(sources_, std::max(grain_, costs.team_overhead)));
    const double share = tiles_ == 1 ? 1 : costs.diagonal_share;
    const double whole_tiles = static_cast<double>(baseline_count(tiles_)) + share * tiles_;
    const auto first_waves = static_cast<int>(whole_tiles / costs.resident_teams) + 1;
    double shortest = std::numeric_limits<double>::infinity();
    for (int waves = first_waves; waves <= 8 * first_waves; waves += first_waves) {
      const int parts = std::clamp(static_cast<int>(waves * costs.resident_teams / whole_tiles), 1, most);
      const PartCounts counts{parts, std::max(1, static_cast<int>(parts * share)), costs.tile};
      const double longest = std::max(1.0 / parts, share / counts.within_tile) * sources_;
      const double time =
          static_cast<double>(ceil_div(teams(counts), costs.resident_teams)) * (longest + costs.team_overhead);
      if (time < shortest) {
        shortest = time;
        counts_ = counts;
      }
    }
  }

  const PartCounts& counts() const { return counts_; }
  int teams() const { return teams(counts_); }

  /// Teams that are neighbours in rank read the same sources, which keeps those in the cache.
  KOKKOS_FUNCTION TileJob job(int rank) const {
    const auto off_diagonal = static_cast<int>(baseline_count(tiles_));
    const int diagonal_rank = rank - off_diagonal * counts_.between_tiles;
    if (diagonal_rank >= 0) {
      const int first = diagonal_rank % tiles_ * counts_.tile;
      const int part = diagonal_rank / tiles_;
      return {first, first, part, part_range(sources_, part, counts_.within_tile, grain_)};
    }
    const StationPair tile = baseline_stations(rank % off_diagonal, tiles_);
    const int part = rank / off_diagonal;
    return {tile.p * counts_.tile, tile.q * counts_.tile, part,
            part_range(sources_, part, counts_.between_tiles, grain_)};
  }

 private:
  int teams(const PartCounts& counts) const {
    return static_cast<int>(baseline_count(tiles_)) * counts.between_tiles + tiles_ * counts.within_tile;
  }

  int sources_;
  int grain_;
  int tiles_;
  PartCounts counts_;
};

/// The work is cut up for this many teams on a CPU, whatever its threads, so that they do not change the result.
inline constexpr int host_teams = 128;

/// A GPU's multiprocessors, or their like, taken as 2048 threads each.
template <class Exec>
int multiprocessors(const Exec& exec) {
  return std::max(1, exec.concurrency() / 2048);
}

}  // namespace fringekit::detail
