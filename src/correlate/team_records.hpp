#pragma once

// What the kernels for small arrays share. Launches and half-empty tiles would take most of such an array's time. So
// one team fills a multiprocessor and holds every station: it makes its own records, and stages each station once.

#include "core/teams.hpp"
#include "correlate/small_array.hpp"
#include "correlate/station_terms.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

namespace fringekit::detail {

/// Enough ranges of sources for whole waves of `in_wave`.
template <class Real>
int small_array_parts(const Pass<Real>& pass, int in_wave) {
  const Index waves = ceil_div(pass.sources, in_wave * most_team_sources);
  return static_cast<int>(std::min({waves * in_wave, Index{pass.most_parts}, ceil_div(pass.sources, 8)}));
}

/// Lies in a team's scratch.
template <class Terms>
class TeamRecords {
  using Real = typename Terms::Real;
  static constexpr int lanes = 32, most_stations = most_small_stations(Terms::order);

 public:
  struct Source {
    SourceRecord record;
    Real stokes[Terms::order * Terms::order];
  };

  /// The first warp takes the stations, and the others the sources. The team must then meet at a barrier.
  FRINGEKIT_MMA_FUNCTION void fill(const Pass<Real>& pass, const PassGeometry& geometry, SourceRange sources,
                                   int thread, int threads) {
    if (thread < lanes) return fill_stations(geometry, pass.stations, thread);
    for (int index = sources.begin + thread - lanes; index < sources.end; index += threads - lanes) {
      Source source;
      for (int k = 0; k < Terms::order * Terms::order; ++k) source.stokes[k] = pass.stokes[4 * index + k];
      source.record = geometry.source(index);
      sources_[index - sources.begin] = source;
    }
  }

  FRINGEKIT_MMA_FUNCTION const Source& source(int nth) const { return sources_[nth]; }
  FRINGEKIT_MMA_FUNCTION const StationRecord& station(int index) const { return stations_[index]; }

  FRINGEKIT_MMA_FUNCTION SourceForm form_of(const SourceRecord& record) const {
    // Near the phase centre, n - 1 is so small that w hardly counts.
    const float in_space = record.distance * reach_.smearing;
    const float by_parts =
        record.distance * across_ + static_cast<float>(math::abs(record.offset[2])) * reach_.smearing;
    return Terms::form_of(record, reach_.uvw, 2 * math::min(in_space, by_parts));
  }

 private:
  FRINGEKIT_MMA_FUNCTION void fill_stations(const PassGeometry& geometry, int stations, int lane) {
    PlaceSums middle;
    FRINGEKIT_UNROLL
    for (int first = 0; first < most_stations; first += lanes) {
      if (first + lane < stations) geometry.add_place(first + lane, middle);
    }
    const double share = 1.0 / stations;
    FRINGEKIT_UNROLL
    for (int k = 0; k < 6; ++k) {
      double& sum = middle.at[k / 3][k % 3];
      for (int bit = 1; bit < lanes; bit *= 2) sum += from_other_lane(sum, bit);
      sum *= share;
    }
    SquaredReach reach, across;
    for (int index = lane; index < stations; index += lanes) {
      StationRecord record = geometry.station(index, middle);
      stations_[index] = record;
      reach.include(SquaredReach::of(record));
      record.uvw[2] = record.sweep[2] = 0;
      if (Terms::smeared) across.include(SquaredReach::of(record));
    }
    for (int bit = 1; bit < lanes; bit *= 2) {
      reach.include({from_other_lane(reach.uvw, bit), from_other_lane(reach.sweep, bit)});
      if (Terms::smeared) across.include({from_other_lane(across.uvw, bit), from_other_lane(across.sweep, bit)});
    }
    if (lane != 0) return;
    reach_ = geometry.reach(reach);
    across_ = geometry.reach(across).smearing;
  }

  Source sources_[most_team_sources];
  StationRecord stations_[most_stations];
  Reach reach_;
  float across_;  // The reach of smearing in u and v alone.
};

}  // namespace fringekit::detail

#endif
