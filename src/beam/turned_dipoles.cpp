// A station of dipoles that point different ways. Each is a current with an eastern and a northern part, so a feed is
// two array factors, in which an element's gain is that of its dipole times one of those parts.

#include "beam/element_sums.hpp"
#include "core/device.hpp"
#include "fringekit/core/launch.hpp"

namespace fringekit::detail {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;

template <class Real, template <class, int, int> class SumsOf, int Lanes>
struct SumDipoles {
  static constexpr int lanes = Lanes;
  using Sums = SumsOf<Real, lanes, 2>;
  using View = StationView<Real, lanes>;
  using Policy = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>, typename Sums::Bounds>;

  ArrayFactorJob<Real> job;
  bool oskar;
  Complex<Real>* matrices;
  Index items_of_feed = View::items(job);

  void queue(const Exec& exec) const {
    Kokkos::parallel_for("fringekit::simulate::turned_dipoles", Policy(exec, 0, 2 * items_of_feed), *this);
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_groups(Sums& sums, const View& view, int feed) const {
    const ElementShape element = view.shape.element;
    Real towards[2][lanes];
    for (int k = 0; k < 2 * lanes; ++k) {
      towards[k % 2][k / 2] = static_cast<Real>(view.from_target[k % 2][k / 2] + view.target[k % 2]);
    }
    const IndexRun groups = view.shape.groups[feed];
    for (Index k = groups.first; k < groups.first + groups.count; ++k) {
      const ElementGroup& group = job.stations.groups[k];
      const ElementFeed& dipole = group.feeds[feed];
      const auto east = static_cast<Real>(dipole.sign * dipole.azimuth.cos);
      const auto north = static_cast<Real>(dipole.sign * dipole.azimuth.sin);
      Real gain[lanes];
      FRINGEKIT_SIMD
      for (int lane = 0; lane < lanes; ++lane) {
        gain[lane] = element.own_gain(east * towards[0][lane] + north * towards[1][lane], 0);
      }
      view.add_elements(sums, job.stations, group.elements, [&](int lane, Real(&gains)[2]) FRINGEKIT_INLINED {
        gains[0] = gain[lane] * east;
        gains[1] = gain[lane] * north;
      });
    }
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    const int feed = item < items_of_feed ? 0 : 1;
    const View view(job, item - feed * items_of_feed);
    if (view.placed.blind || !view.shape.turned_dipoles) return;
    Sums sums{view.channels};
    add_groups(sums, view, feed);
    const ElementShape& element = view.shape.element;
    Sightline lines[lanes];
    for (int lane = 0; lane < lanes; ++lane) {
      const PlacedSource& source = job.sources[math::min(view.first_source + lane, job.source_count - 1)];
      lines[lane] = sightline(view.placed.horizon, source, oskar);
    }
    view.each_result(job, [&](int channel, int lane, Index place) FRINGEKIT_INLINED {
      const Sightline& line = lines[lane];
      const double gain = element.common_gain(line.direction[2], view.channels.at(channel));
      const Complex<Real> east = sums.in_channel(channel, 0, lane), north = sums.in_channel(channel, 1, lane);
      const auto along = [&](const Triple& axis) {
        return static_cast<Real>(gain * axis[0]) * east + static_cast<Real>(gain * axis[1]) * north;
      };
      matrices[4 * place + 2 * Index{feed}] = along(line.first);
      matrices[4 * place + 2 * Index{feed} + 1] = along(line.second);
    });
  }
};

}  // namespace

template <class Real>
void queue_turned_dipoles(const Exec& exec, const ArrayFactorJob<Real>& job, bool oskar, Complex<Real>* matrices) {
  constexpr int lanes = is_host<Exec> ? 8 : 1, series_lanes = lanes == 1 && is_single<Real> ? 2 : lanes;
  if (job.narrow_band) return SumDipoles<Real, SeriesSums, series_lanes>{job, oskar, matrices}.queue(exec);
  SumDipoles<Real, SteppedSums, lanes>{job, oskar, matrices}.queue(exec);
}

template void queue_turned_dipoles(const Exec&, const ArrayFactorJob<float>&, bool, Complex<float>*);
template void queue_turned_dipoles(const Exec&, const ArrayFactorJob<double>&, bool, Complex<double>*);

}  // namespace fringekit::detail
