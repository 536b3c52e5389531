// One warp to a baseline and a range of sources, with its lanes across the sources. Nothing is shared between
// baselines, so it suits very few stations. Its factors come straight from each baseline's coordinates.

#include "core/device.hpp"
#include "correlate/algorithms.hpp"
#include "correlate/station_terms.hpp"
#include "correlate/tile_schedule.hpp"

template <class Real, int Order>
struct Kokkos::reduction_identity<fringekit::detail::Matrix<Real, Order>>
    : fringekit::detail::StartsEmpty<fringekit::detail::Matrix<Real, Order>> {};

namespace fringekit::detail {
namespace {

template <class Real, int Order, class Exec>
struct WarpSum {
  using Sum = Matrix<Real, Order>;

  Pass<Real> pass;
  int parts;
  int lanes;

  KOKKOS_FUNCTION Real factor(const StationRecord& baseline, const SourceRecord& source) const {
    Real product = 1;
    if (pass.smeared) {
      product = far_sinc(static_cast<Real>(pass.fractional_bandwidth * dot(baseline.uvw, source.offset))) *
                far_sinc(static_cast<Real>(dot(baseline.sweep, source.offset)));
    }
    if (pass.gaussian) {
      const double x = source.axes[0] * baseline.uvw[0] + source.axes[1] * baseline.uvw[1];
      const double y = source.axes[2] * baseline.uvw[0] + source.axes[3] * baseline.uvw[1];
      product *= halvings(static_cast<Real>(x * x + (source.hyperbolic() ? -y : y) * y));
    }
    return product;
  }

  KOKKOS_FUNCTION void operator()(const typename Kokkos::TeamPolicy<Exec>::member_type& team) const {
    const Index job = static_cast<Index>(team.league_rank()) * team.team_size() + team.team_rank();
    if (job >= pass.pairs * parts) return;
    const Index pair = job % pass.pairs;
    const auto part = static_cast<int>(job / pass.pairs);
    const StationPair stations = pass.autos ? StationPair{static_cast<int>(pair), static_cast<int>(pair)}
                                            : baseline_stations(pair, pass.stations);
    const bool shaped = pass.shaped();
    const int p = pass.station_of_rank(stations.p), q = pass.station_of_rank(stations.q);
    StationRecord baseline{};
    for (int k = 0; shaped && k < 3; ++k) {
      baseline.uvw[k] = pass.records.stations[stations.p].uvw[k] - pass.records.stations[stations.q].uvw[k];
      baseline.sweep[k] = pass.records.stations[stations.p].sweep[k] - pass.records.stations[stations.q].sweep[k];
    }
    const auto add_source = [&](int source, Sum& sum) {
      Sum left = load_jones<Order>(pass, p, source);
      Brightness<Real, Order>::of(pass, source).apply(left.at);
      add_product<Order>(sum, shaped ? factor(baseline, pass.records.sources[source]) : 1, left,
                         load_jones<Order>(pass, q, source));
    };

    const SourceRange range = part_range(pass.sources, part, parts, lanes);
    Sum total;
    for (int start = range.begin; start < range.end; start += longest_run * lanes) {
      Sum run;
      Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(team, start, math::min(start + longest_run * lanes, range.end)),
                              add_source, run);
      total += run;
    }
    Kokkos::single(Kokkos::PerThread(team), [&] { store_part<Order>(pass, part, pair, total, true); });
  }
};

}  // namespace

template <class Real, class Exec>
PartCounts sum_by_warp(const Exec& exec, const Pass<Real>& pass) {
  const int lanes = wave_lanes<Exec>;
  const int warps = is_host<Exec> ? 1 : 4;
  const int wanted_jobs = is_host<Exec> ? host_teams : exec.concurrency() / lanes;
  const auto parts =
      static_cast<int>(std::min({ceil_div(wanted_jobs, pass.pairs),
                                 ceil_div(pass.sources, is_host<Exec> ? 256 : 2 * lanes), Index{pass.most_parts}}));
  const Kokkos::TeamPolicy<Exec, ManyRegisters> policy(exec, ceil_div(pass.pairs * parts, warps), warps, lanes);
  const char* const label = "fringekit::Correlator::sum_by_warp";
  if (pass.order == 1) {
    Kokkos::parallel_for(label, policy, WarpSum<Real, 1, Exec>{pass, parts, lanes});
  } else {
    Kokkos::parallel_for(label, policy, WarpSum<Real, 2, Exec>{pass, parts, lanes});
  }
  return PartCounts::all(parts);
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template PartCounts sum_by_warp(const Exec&, const Pass<Real>&);
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit::detail
