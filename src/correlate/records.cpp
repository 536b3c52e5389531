// Works out each station's place, and for each source how large its arguments get, which picks its formulae.

#include "correlate/algorithms.hpp"
#include "correlate/station_terms.hpp"

namespace fringekit::detail {

/// For one source, the largest over the stations of each smearing argument and of its negative, and of u^2 + v^2.
/// All are zero at station 0.
struct Extremes {
  float most[5] = {};

  KOKKOS_FORCEINLINE_FUNCTION Extremes& operator+=(const Extremes& other) {
    for (int k = 0; k < 5; ++k) most[k] = math::max(most[k], other.most[k]);
    return *this;
  }
};

}  // namespace fringekit::detail

template <>
struct Kokkos::reduction_identity<fringekit::detail::Extremes> {
  KOKKOS_FORCEINLINE_FUNCTION static fringekit::detail::Extremes sum() { return {}; }
};

namespace fringekit::detail {
namespace {

/// Past this, rounding a station's envelope coordinate to float could move a factor by 1.4e-6, and in double the
/// exponent could leave the range of `HalvingTable`.
template <class Real>
constexpr double largest_plain_envelope = is_single<Real> ? 32 : 1000;

template <class Real, class Exec>
struct PrepareRecords {
  const double* uvw_m;  // Each of these four is null if it is not needed.
  const double* xyz_m;
  const double* lmn;
  const double* gaussian_abc;
  StationRecord* station_records;
  SourceRecord* source_records;
  double inverse_wavelength_per_m;
  double fractional_bandwidth;
  double sweep_per_m[2][3];  // Of a station's x and y.
  int stations;
  int sources;

  KOKKOS_FUNCTION StationRecord station(int index) const {
    StationRecord record{};
    for (int k = 0; k < 3; ++k) {
      if (uvw_m != nullptr) record.uvw[k] = (uvw_m[3 * index + k] - uvw_m[k]) * inverse_wavelength_per_m;
      if (xyz_m == nullptr) continue;
      for (int axis = 0; axis < 2; ++axis) record.sweep[k] += (xyz_m[3 * index + axis] - xyz_m[axis]) * sweep_per_m[axis][k];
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
    if (rest < 0) record.form = hyperbolic_form;
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION Extremes extremes(const Team& team, const double (&offset)[3]) const {
    constexpr int group = 8;  // Stations whose loads are under way together.
    // An array that is not needed gives way to the other, and what comes of that counts for nothing.
    const double* const uvw = uvw_m != nullptr ? uvw_m : xyz_m;
    const double* const xyz = xyz_m != nullptr ? xyz_m : uvw_m;
    const double sweep[2] = {dot(sweep_per_m[0], offset), dot(sweep_per_m[1], offset)};
    const auto add_group = [&](int first, Extremes& so_far) {
      FRINGEKIT_UNROLL
      for (int k = 0; k < group; ++k) {
        const int at = 3 * math::min(first * group + k, stations - 1);
        const double place[3] = {uvw[at] - uvw[0], uvw[at + 1] - uvw[1], uvw[at + 2] - uvw[2]};
        const auto delay = static_cast<float>(dot(place, offset));
        const auto turns = static_cast<float>((xyz[at] - xyz[0]) * sweep[0] + (xyz[at + 1] - xyz[1]) * sweep[1]);
        so_far += {{delay, -delay, turns, -turns, static_cast<float>(place[0] * place[0] + place[1] * place[1])}};
      }
    };
    Extremes found;
    Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(team, (stations + group - 1) / group), add_group, found);
    return found;
  }

  KOKKOS_FUNCTION void operator()(const typename Kokkos::TeamPolicy<Exec>::member_type& team) const {
    const int index = team.league_rank() * team.team_size() + team.team_rank();
    if (index < stations) Kokkos::single(Kokkos::PerThread(team), [&] { station_records[index] = station(index); });
    if (index >= sources) return;
    SourceRecord record{};
    for (int k = 0; lmn != nullptr && k < 3; ++k) record.offset[k] = lmn[3 * index + k] - (k == 2 ? 1 : 0);
    if (gaussian_abc != nullptr) set_axes(gaussian_abc + 3 * index, record);

    const Extremes found = extremes(team, record.offset);
    const double bandwidth = (found.most[0] + found.most[1]) * math::abs(fractional_bandwidth) * inverse_wavelength_per_m;
    const double time = found.most[2] + found.most[3];
    const double widths = math::sqrt(found.most[4]) * inverse_wavelength_per_m * (math::abs(record.axes[0]) + math::abs(record.axes[1]));
    if (record.form != hyperbolic_form && widths <= largest_plain_envelope<Real>) {
      record.form = sinc_degree<Real>(math::max(bandwidth, time), SincDegrees<Real>{});
    }
    Kokkos::single(Kokkos::PerThread(team), [&] { source_records[index] = record; });
  }
};

}  // namespace

template <class Real, class Exec>
void prepare_records(const Exec& exec, const CorrelationGeometry<Exec>& geometry, int stations, Index first_source,
                     int sources, StationRecord* station_records, SourceRecord* source_records) {
  const bool gaussian = geometry.gaussian_abc.size() > 0;
  const bool bandwidth = geometry.fractional_bandwidth != 0;
  const bool time = geometry.integration_s != 0;
  const double turn = geometry.earth_rate_rad_per_s * geometry.integration_s * geometry.inverse_wavelength_per_m;
  const auto [sin_h, cos_h] = math::sincos(geometry.hour_angle_rad);
  const auto [sin_d, cos_d] = math::sincos(geometry.declination_rad);
  const PrepareRecords<Real, Exec> kernel{gaussian || bandwidth ? geometry.station_uvw_m.data() : nullptr,
                                    time ? geometry.station_xyz_m.data() : nullptr,
                                    bandwidth || time ? geometry.source_lmn.data() + 3 * first_source : nullptr,
                                    gaussian ? geometry.gaussian_abc.data() + 3 * first_source : nullptr,
                                    station_records,
                                    source_records,
                                    geometry.inverse_wavelength_per_m,
                                    geometry.fractional_bandwidth,
                                    {{turn * cos_h, turn * sin_h * sin_d, -turn * sin_h * cos_d},
                                     {-turn * sin_h, turn * cos_h * sin_d, -turn * cos_h * cos_d}},
                                    stations,
                                    sources};
  const int threads = is_host<Exec> ? 1 : 32, lanes = is_host<Exec> ? 1 : 4;
  const Kokkos::TeamPolicy<Exec> policy(exec, ceil_div(std::max(sources, stations), threads), threads, lanes);
  Kokkos::parallel_for("fringekit::Correlator::prepare_records", policy, kernel);
}

#define FRINGEKIT_INSTANTIATE(Real, Exec)                                                                             \
  template void prepare_records<Real>(const Exec&, const CorrelationGeometry<Exec>&, int, Index, int, StationRecord*, \
                                      SourceRecord*);
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit::detail
