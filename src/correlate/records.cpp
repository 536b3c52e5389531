#include "correlate/algorithms.hpp"
#include "correlate/station_terms.hpp"

namespace fringekit::detail {
namespace {

constexpr int sources_per_team = 256;

template <class Exec>
struct PrepareRecords {
  const double* uvw_m;  // Each of these four is null if it is not needed.
  const double* xyz_m;
  const double* lmn;
  const double* gaussian_abc;
  StationRecord* station_records;
  SourceRecord* source_records;
  double inverse_wavelength_per_m;
  double fractional_bandwidth;
  double turn_per_m;
  math::SinCos<double> hour_angle;
  math::SinCos<double> declination;
  double largest_plain_argument;
  int stations;
  int sources;

  KOKKOS_FUNCTION StationRecord station(int index) const {
    StationRecord record{};
    if (uvw_m != nullptr) {
      for (int k = 0; k < 3; ++k) record.uvw[k] = (uvw_m[3 * index + k] - uvw_m[k]) * inverse_wavelength_per_m;
    }
    if (xyz_m != nullptr) {
      const double x = (xyz_m[3 * index] - xyz_m[0]) * turn_per_m;
      const double y = (xyz_m[3 * index + 1] - xyz_m[1]) * turn_per_m;
      const double east = x * hour_angle.sin + y * hour_angle.cos;
      record.sweep[0] = x * hour_angle.cos - y * hour_angle.sin;
      record.sweep[1] = east * declination.sin;
      record.sweep[2] = -east * declination.cos;
    }
    return record;
  }

  /// Completes the square of a u^2 + 2 b u v + c v^2 about the larger of a and c.
  KOKKOS_FUNCTION static void set_axes(const double* abc, SourceRecord& record) {
    constexpr double log2_e = 1.4426950408889634;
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
    record.y_sign = rest < 0 ? -1 : 1;
  }

  KOKKOS_FUNCTION SourceRecord source(int index, double longest_uvw, double longest_sweep) const {
    SourceRecord record{{}, {}, 1, 0};
    if (lmn != nullptr) {
      for (int k = 0; k < 3; ++k) record.offset[k] = lmn[3 * index + k] - (k == 2 ? 1 : 0);
    }
    if (gaussian_abc != nullptr) set_axes(gaussian_abc + 3 * index, record);
    const double smearing =
        math::max(longest_uvw * math::abs(fractional_bandwidth), longest_sweep) * length(record.offset);
    const double envelope = longest_uvw * math::sqrt(record.axes[0] * record.axes[0] + record.axes[1] * record.axes[1]);
    record.careful = math::max(smearing, envelope) > largest_plain_argument || record.y_sign < 0 ? 1 : 0;
    return record;
  }

  KOKKOS_FUNCTION static double length(const double (&vector)[3]) { return math::sqrt(dot(vector, vector)); }

  KOKKOS_FUNCTION void operator()(const typename Kokkos::TeamPolicy<Exec>::member_type& team) const {
    // Every team finds the array's size for itself, which is quicker than a launch of its own.
    const auto all_stations = Kokkos::TeamThreadRange(team, stations);
    double longest_uvw = 0;
    double longest_sweep = 0;
    Kokkos::parallel_reduce(
        all_stations, [&](int k, double& most) { most = math::max(most, length(station(k).uvw)); },
        Kokkos::Max<double>(longest_uvw));
    Kokkos::parallel_reduce(
        all_stations, [&](int k, double& most) { most = math::max(most, length(station(k).sweep)); },
        Kokkos::Max<double>(longest_sweep));
    if (team.league_rank() == 0) {
      Kokkos::parallel_for(all_stations, [&](int k) { station_records[k] = station(k); });
    }
    const int first = team.league_rank() * sources_per_team;
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, first, math::min(first + sources_per_team, sources)),
                         [&](int k) { source_records[k] = source(k, longest_uvw, longest_sweep); });
  }
};

}  // namespace

template <class Real, class Exec>
void prepare_records(const Exec& exec, const CorrelationGeometry<Exec>& geometry, int stations, Index first_source,
                     int sources, StationRecord* station_records, SourceRecord* source_records) {
  const bool gaussian = geometry.gaussian_abc.size() > 0;
  const bool bandwidth = geometry.fractional_bandwidth != 0;
  const bool time = geometry.integration_s != 0;
  const PrepareRecords<Exec> kernel{
      gaussian || bandwidth ? geometry.station_uvw_m.data() : nullptr,
      time ? geometry.station_xyz_m.data() : nullptr,
      bandwidth || time ? geometry.source_lmn.data() + 3 * first_source : nullptr,
      gaussian ? geometry.gaussian_abc.data() + 3 * first_source : nullptr,
      station_records,
      source_records,
      geometry.inverse_wavelength_per_m,
      geometry.fractional_bandwidth,
      geometry.earth_rate_rad_per_s * geometry.integration_s * geometry.inverse_wavelength_per_m,
      math::sincos(geometry.hour_angle_rad),
      math::sincos(geometry.declination_rad),
      largest_plain_argument<Real>,
      stations,
      sources};
  const Kokkos::TeamPolicy<Exec> policy(exec, ceil_div(sources, sources_per_team),
                                        is_host<Exec> ? 1 : sources_per_team);
  Kokkos::parallel_for("fringekit::Correlator::prepare_records", policy, kernel);
}

#define FRINGEKIT_INSTANTIATE(Real, Exec)                                                                             \
  template void prepare_records<Real>(const Exec&, const CorrelationGeometry<Exec>&, int, Index, int, StationRecord*, \
                                      SourceRecord*);
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit::detail
