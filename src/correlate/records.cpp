// Ranks the stations by their distance from the array's middle, so that the tiles of a dense core hold only short
// baselines and get short formulae. Also puts each source's shape in the form that the sums take.

#include "core/teams.hpp"
#include "correlate/algorithms.hpp"
#include "correlate/station_terms.hpp"

namespace fringekit::detail {

struct PlaceSums {
  double at[2][3] = {};

  KOKKOS_FORCEINLINE_FUNCTION PlaceSums& operator+=(const PlaceSums& other) {
    for (int k = 0; k < 6; ++k) at[k / 3][k % 3] += other.at[k / 3][k % 3];
    return *this;
  }
};

/// The count of some stations, and the largest squares of their uvw and their sweep.
struct StationTally {
  int count = 0;
  float squares[2] = {};

  KOKKOS_FORCEINLINE_FUNCTION StationTally& operator+=(const StationTally& other) {
    count += other.count;
    for (int k = 0; k < 2; ++k) squares[k] = math::max(squares[k], other.squares[k]);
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

  const double* uvw_m;  // An array that is not needed is replaced by the other, with a scale of 0.
  const double* xyz_m;
  const double* lmn;  // Null if it is not needed, as is the next.
  const double* gaussian_abc;
  Records records;
  double wavelengths_per_m;
  double fractional_bandwidth;
  double sweep_per_m[2][3];  // Of a station's x and y.
  int stations;
  int sources;

  KOKKOS_FORCEINLINE_FUNCTION StationRecord station(int index, const PlaceSums& middle) const {
    const double x = xyz_m[3 * index] - middle.at[1][0], y = xyz_m[3 * index + 1] - middle.at[1][1];
    StationRecord record{};
    for (int k = 0; k < 3; ++k) {
      record.uvw[k] = (uvw_m[3 * index + k] - middle.at[0][k]) * wavelengths_per_m;
      record.sweep[k] = x * sweep_per_m[0][k] + y * sweep_per_m[1][k];
    }
    return record;
  }

  /// It has no product that a compiler could fuse in one place and not another, so every thread finds the same ranks.
  KOKKOS_FORCEINLINE_FUNCTION double distance(int index, const PlaceSums& middle) const {
    double sum = 0;
    for (int k = 0; k < 3; ++k) sum += math::abs(uvw_m[3 * index + k] - middle.at[0][k]);
    return Kokkos::isfinite(sum) ? sum : 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION void rank_station(const Team& team, int own) const {
    const auto all = Kokkos::ThreadVectorRange(team, stations);
    PlaceSums middle;
    Kokkos::parallel_reduce(
        all,
        [&](int index, PlaceSums& sums) {
          for (int k = 0; k < 6; ++k) {
            const double value = (k < 3 ? uvw_m : xyz_m)[3 * index + k % 3];
            sums.at[k / 3][k % 3] += Kokkos::isfinite(value) ? value : 0;
          }
        },
        middle);
    for (int k = 0; k < 6; ++k) middle.at[k / 3][k % 3] /= stations;

    const double own_distance = distance(own, middle);
    StationTally nearer;
    Kokkos::parallel_reduce(
        all,
        [&](int index, StationTally& tally) {
          const double other = distance(index, middle);
          const StationRecord record = station(index, middle);
          if (other > own_distance || (other == own_distance && index > own)) return;
          tally +=
              {1,
               {static_cast<float>(dot(record.uvw, record.uvw)), static_cast<float>(dot(record.sweep, record.sweep))}};
        },
        nearer);
    Kokkos::single(Kokkos::PerThread(team), [&] {
      const float uvw = math::sqrt(nearer.squares[0]);
      const float smearing =
          math::max(uvw * static_cast<float>(math::abs(fractional_bandwidth)), math::sqrt(nearer.squares[1]));
      records.stations[nearer.count - 1] = station(own, middle);
      records.ranks[nearer.count - 1] = {own, {uvw, smearing}};
    });
  }

  /// Completes the square of a u^2 + 2 b u v + c v^2 about the larger of a and c.
  KOKKOS_FORCEINLINE_FUNCTION static void set_axes(const double* abc, SourceRecord& record) {
    const bool swapped = abc[2] > abc[0];
    const double larger = log2_e * abc[swapped ? 2 : 0];
    if (larger == 0) return;
    const double root = math::sqrt(larger);
    const double mixed = log2_e * abc[1] / root;
    const double rest = log2_e * abc[swapped ? 0 : 2] - mixed * mixed;
    const double across = math::sqrt(math::abs(rest));
    record.axes[0] = swapped ? mixed : root;
    record.axes[1] = swapped ? root : mixed;
    record.axes[2] = swapped ? across : 0;
    record.axes[3] = swapped ? 0 : across;
    record.size = rest < 0 ? -1 : math::sqrt(static_cast<float>(larger + mixed * mixed));
  }

  KOKKOS_FORCEINLINE_FUNCTION void prepare_source(int index) const {
    SourceRecord record{};
    for (int k = 0; lmn != nullptr && k < 3; ++k) record.offset[k] = lmn[3 * index + k] - (k == 2 ? 1 : 0);
    record.distance = math::sqrt(static_cast<float>(dot(record.offset, record.offset)));
    if (gaussian_abc != nullptr) set_axes(gaussian_abc + 3 * index, record);
    records.sources[index] = record;
  }

  /// A thread's lanes share one station, or take a source each.
  KOKKOS_FUNCTION void operator()(const Team& team) const {
    let_next_kernel_start();
    const int job = team.league_rank() * team.team_size() + team.team_rank();
    if (job < stations) return rank_station(team, job);
    const int first = math::min((job - stations) * sources_per_job, sources);
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, first, math::min(first + sources_per_job, sources)),
                         [&](int index) { prepare_source(index); });
  }
};

}  // namespace

template <class Exec>
void prepare_records(const Exec& exec, const CorrelationGeometry<Exec>& geometry, int stations, Index first_source,
                     int sources, const Records& records) {
  const bool gaussian = geometry.gaussian_abc.size() > 0;
  const bool bandwidth = geometry.fractional_bandwidth != 0;
  const bool time = geometry.integration_s != 0;
  const double turn = geometry.earth_rate_rad_per_s * geometry.integration_s * geometry.inverse_wavelength_per_m;
  const auto [sin_h, cos_h] = math::sincos(geometry.hour_angle_rad);
  const auto [sin_d, cos_d] = math::sincos(geometry.declination_rad);
  const int threads = is_host<Exec> ? 1 : 4, lanes = wave_lanes<Exec>;
  const PrepareRecords<Exec> kernel{(gaussian || bandwidth ? geometry.station_uvw_m : geometry.station_xyz_m).data(),
                                    (time ? geometry.station_xyz_m : geometry.station_uvw_m).data(),
                                    bandwidth || time ? geometry.source_lmn.data() + 3 * first_source : nullptr,
                                    gaussian ? geometry.gaussian_abc.data() + 3 * first_source : nullptr,
                                    records,
                                    gaussian || bandwidth ? geometry.inverse_wavelength_per_m : 0,
                                    geometry.fractional_bandwidth,
                                    {{turn * cos_h, turn * sin_h * sin_d, -turn * sin_h * cos_d},
                                     {-turn * sin_h, turn * cos_h * sin_d, -turn * cos_h * cos_d}},
                                    stations,
                                    sources};
  const Kokkos::TeamPolicy<Exec> policy(exec, ceil_div(stations + ceil_div(sources, sources_per_job), threads), threads,
                                        lanes);
  Kokkos::parallel_for("fringekit::Correlator::prepare_records", policy, kernel);
}

#define FRINGEKIT_INSTANTIATE(unused, Exec) \
  template void prepare_records(const Exec&, const CorrelationGeometry<Exec>&, int, Index, int, const Records&);
FRINGEKIT_FOR_EACH_SPACE(FRINGEKIT_INSTANTIATE, void)

}  // namespace fringekit::detail
