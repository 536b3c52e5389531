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

/// Cuts each tile's sources into as many parts as fill the device with teams of equal work. Where the teams make
/// several waves, some parts are made smaller and left until late, so that the device does not wait long for the last.
class TileSchedule {
 public:
  struct Costs {
    int tile;             ///< Stations on a side.
    int grain;            ///< Sources taken at a time.
    int resident_teams;   ///< That run at once.
    int team_overhead;    ///< Starting a team and adding its part, in sources.
    bool tapers = false;  ///< Whether to end with some smaller parts.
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
      const bool diagonal = (kind & on_diagonal) != 0;
      // A last tile of one station has no baselines with itself.
      shares[kind] = tiles_of(kind) > 0 && !(diagonal && columns == 1) ? share(diagonal, columns) : 0;
      total += shares[kind] * tiles_of(kind);
    }
    const auto first_waves = static_cast<int>(total / costs.resident_teams) + 1;
    // Even a late part must have a source, or it would not be written.
    const int fewest_sources = std::max(costs.tapers ? units_in_early_part * grain_ : grain_, costs.team_overhead);
    const int most = std::min<int>(pass.most_parts, ceil_div(sources_, fewest_sources));
    double shortest = std::numeric_limits<double>::infinity();
    for (int waves = first_waves; waves <= 8 * first_waves; waves += first_waves) {
      PartCounts counts{{0, 0, 0, 0}, costs.tile};
      double longest = 0;
      for (int kind = 0; kind < tile_kinds; ++kind) {
        if (shares[kind] == 0) continue;
        counts.of_kind[kind] =
            std::clamp(static_cast<int>(shares[kind] / total * waves * costs.resident_teams), 1, most);
        longest = std::max(longest, shares[kind] * sources_ / counts.of_kind[kind]);
      }
      // The shares are estimates, so the last wave ends raggedly. Outer tiles have the longer formulae.
      const auto rounds = static_cast<double>(ceil_div(teams(counts), costs.resident_teams));
      const double time =
          rounds * (longest + costs.team_overhead) + (costs.tapers && pass.shaped() ? 0.35 : 0.1) * longest;
      if (time < shortest) {
        shortest = time;
        counts_ = counts;
      }
    }
    tapers_ = costs.tapers && teams() > fewest_waves_to_taper * costs.resident_teams;
    for (int kind = 0; kind < tile_kinds; ++kind) {
      early_teams_ += tiles_of(kind) * count_of(counts_.of_kind[kind], false);
    }
  }

  const PartCounts& counts() const { return counts_; }
  int teams() const { return teams(counts_); }

  KOKKOS_FORCEINLINE_FUNCTION TileJob job(int rank) const {
    const bool late = rank >= early_teams_;
    const int own_rank = late ? rank - early_teams_ : rank;
    const Place place = smeared_ ? place_by_column(own_rank, late) : place_by_part(own_rank, late);
    const int early_parts = count_of(place.parts, false);
    const int first_unit = late ? units_in_early_part * early_parts + place.nth : units_in_early_part * place.nth;
    const int units = units_in_early_part * early_parts + count_of(place.parts, true);
    return {place.tile.p * counts_.tile,
            place.tile.q * counts_.tile,
            late ? early_parts + place.nth : place.nth,
            {part_range(sources_, first_unit, units, grain_).begin,
             part_range(sources_, late ? first_unit : first_unit + units_in_early_part - 1, units, grain_).end}};
  }

 private:
  /// A late part has one unit of its tile's sources.
  static constexpr int units_in_early_part = 3;

  /// With fewer, the early parts would be so long that they ended last.
  static constexpr double fewest_waves_to_taper = 2.5;

  struct Place {
    StationPair tile;
    int parts;  ///< That the tile has.
    int nth;    ///< Among its early parts, or its late ones.
  };

  /// How many of a tile's parts are late, or how many are early. Two in five are late, and hold 2/11 of the sources.
  KOKKOS_FORCEINLINE_FUNCTION int count_of(int parts, bool late) const {
    const int late_parts = tapers_ ? 2 * parts / 5 : 0;
    return late ? late_parts : parts - late_parts;
  }

  /// From the last column of tiles, whose stations are the farthest out and so the most work. Teams that run together
  /// then take the same formulae, which keeps those in the instruction cache.
  KOKKOS_FORCEINLINE_FUNCTION Place place_by_column(int rank, bool late) const {
    int column = last_, above = counts_.of_kind[in_last_column], on = counts_.of_kind[in_last_column | on_diagonal];
    while (rank >= column * count_of(above, late) + count_of(on, late)) {
      rank -= column-- * count_of(above, late) + count_of(on, late);
      above = counts_.of_kind[0];
      on = counts_.of_kind[on_diagonal];
    }
    const int teams_above = column * count_of(above, late);
    if (rank >= teams_above) return {{column, column}, on, rank - teams_above};
    return {{rank % column, column}, above, rank / column};
  }

  /// Teams that run together read the same sources, which keeps those in the cache.
  KOKKOS_FORCEINLINE_FUNCTION Place place_by_part(int rank, bool late) const {
    int kind = 0, parts = counts_.of_kind[0];
    FRINGEKIT_UNROLL
    for (int next = 1; next < tile_kinds; ++next) {
      const int teams_of_kind = tiles_of(kind) * count_of(parts, late);
      if (kind + 1 < next || rank < teams_of_kind) continue;
      rank -= teams_of_kind;
      kind = next;
      parts = counts_.of_kind[next];
    }
    const int index = rank % tiles_of(kind);
    StationPair tile{kind == tile_kinds - 1 ? last_ : index, kind == on_diagonal ? index : last_};
    if (kind == 0) tile = baseline_stations(index, last_);
    return {tile, parts, rank / tiles_of(kind)};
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
  bool tapers_ = false;
  int early_teams_ = 0;
  PartCounts counts_;
};

/// The work is cut up for this many teams on a CPU, whatever its threads, so that they do not change the result.
inline constexpr int host_teams = 128;

}  // namespace fringekit::detail
