// Ranks the stations by their distance from the array's middle, so that the tiles of a dense core hold only short
// baselines and get short formulae. Also writes each source's record.

#include "core/teams.hpp"
#include "correlate/algorithms.hpp"

namespace fringekit::detail {

struct StationTally {
  int count = 0;
  SquaredReach reach;

  KOKKOS_FORCEINLINE_FUNCTION StationTally& operator+=(const StationTally& other) {
    count += other.count;
    reach.include(other.reach);
    return *this;
  }
};

}  // namespace fringekit::detail

template <>
struct Kokkos::reduction_identity<fringekit::detail::PlaceSums>
    : fringekit::detail::StartsEmpty<fringekit::detail::PlaceSums> {};

template <>
struct Kokkos::reduction_identity<fringekit::detail::StationTally>
    : fringekit::detail::StartsEmpty<fringekit::detail::StationTally> {};

namespace fringekit::detail {
namespace {

constexpr int sources_per_job = std::max(32, device_wave_lanes);

template <class Exec>
struct PrepareRecords {
  using Team = typename Kokkos::TeamPolicy<Exec>::member_type;

  PassGeometry geometry;
  Records records;
  int stations;
  int sources;

  KOKKOS_FORCEINLINE_FUNCTION void rank_station(const Team& team, int own) const {
    const auto all = Kokkos::ThreadVectorRange(team, stations);
    PlaceSums middle;
    Kokkos::parallel_reduce(
        all, [&](int index, PlaceSums& sums) { geometry.add_place(index, sums); }, middle);
    for (int k = 0; k < 6; ++k) middle.at[k / 3][k % 3] /= stations;

    const double own_distance = geometry.distance(own, middle);
    StationTally nearer;
    Kokkos::parallel_reduce(
        all,
        [&](int index, StationTally& tally) {
          const double other = geometry.distance(index, middle);
          const StationRecord record = geometry.station(index, middle);
          if (other > own_distance || (other == own_distance && index > own)) return;
          tally += {1, SquaredReach::of(record)};
        },
        nearer);
    Kokkos::single(Kokkos::PerThread(team), [&] {
      records.stations[nearer.count - 1] = geometry.station(own, middle);
      records.ranks[nearer.count - 1] = {own, geometry.reach(nearer.reach)};
    });
  }

  /// A thread's lanes share one station, or take a source each.
  KOKKOS_FUNCTION void operator()(const Team& team) const {
    let_next_kernel_start();
    const int job = team.league_rank() * team.team_size() + team.team_rank();
    if (job < stations) return rank_station(team, job);
    const int first = math::min((job - stations) * sources_per_job, sources);
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, first, math::min(first + sources_per_job, sources)),
                         [&](int index) { records.sources[index] = geometry.source(index); });
  }
};

}  // namespace

template <class Exec>
void prepare_records(const Exec& exec, const PassGeometry& geometry, int stations, int sources,
                     const Records& records) {
  const int threads = is_host<Exec> ? 1 : 4, lanes = wave_lanes<Exec>;
  const Kokkos::TeamPolicy<Exec> policy(exec, ceil_div(stations + ceil_div(sources, sources_per_job), threads), threads,
                                        lanes);
  Kokkos::parallel_for("fringekit::Correlator::prepare_records", policy,
                       PrepareRecords<Exec>{geometry, records, stations, sources});
}

#define FRINGEKIT_INSTANTIATE(unused, Exec) \
  template void prepare_records(const Exec&, const PassGeometry&, int, int, const Records&);
FRINGEKIT_FOR_EACH_SPACE(FRINGEKIT_INSTANTIATE, void)

}  // namespace fringekit::detail
