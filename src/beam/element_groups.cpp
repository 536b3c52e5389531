// A station whose elements differ: each group's array factor, times its pattern. A thread takes one feed through a
// group of channels, and works a pattern out again only where it changes with the channel.

#include "beam/array_factor.hpp"
#include "core/device.hpp"
#include "fringekit/core/launch.hpp"

namespace fringekit::detail {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;

template <class Real>
struct SumGroups {
  static constexpr int size = array_factor_group;

  ArrayFactorJob<Real> job;
  IndexRun channel_groups;
  bool oskar;
  bool scalar;
  Complex<Real>* matrices;

  KOKKOS_FORCEINLINE_FUNCTION static Complex<Real> phasor(double turns) {
    const math::SinCos<Real> phase = series_phasor<Real>(turns);
    return {phase.cos, phase.sin};
  }

  KOKKOS_FORCEINLINE_FUNCTION void sum_elements(Complex<Real> (&factors)[size], const IndexRun& run,
                                                const Triple& direction, const Triple& target,
                                                double first_per_m) const {
    const Triple from_target{{direction[0] - target[0], direction[1] - target[1], direction[2] - target[2]}};
    for (Complex<Real>& factor : factors) factor = run.count == 0 ? Real{1} : Real{0};
    for (Index k = run.first; k < run.first + run.count; ++k) {
      const SteeredElement& element = job.stations.elements[k];
      const double path_m = element.path_m(from_target, target);
      const Complex<Real> step = phasor(path_m * job.band.step);
      Complex<Real> term =
          converted<Real>(Complex<double>(element.weight[0], element.weight[1])) * phasor(path_m * first_per_m);
      for (Complex<Real>& factor : factors) {
        factor += term;
        term *= step;
      }
    }
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    const Index source = item % job.source_count, antenna = item / job.source_count % job.antenna_count;
    const Index rest = item / job.source_count / job.antenna_count;
    const Index base = (channel_groups.first + rest % channel_groups.count) * size;
    const auto feed = static_cast<int>(rest / channel_groups.count);
    const PlacedAntenna& placed = job.antennas[antenna];
    const StationShape& shape = job.stations.shapes[placed.station];
    const Sightline line = sightline(placed.horizon, job.sources[source], oskar);
    if (placed.blind || !shape.has_groups() || shape.has_turned_dipoles() || line.direction[2] < 0) return;

    const Index first = math::max(base, job.channels.first);
    const Index end = math::min(base + size, job.channels.first + job.channels.count);
    Complex<Real> sums[size][2] = {}, factors[size];
    for (Index k = 0; k < shape.groups[feed].count; ++k) {
      const ElementGroup& group = job.stations.groups[shape.groups[feed].first + k];
      sum_elements(factors, group.elements, line.direction, placed.horizon.centre(),
                   job.band.at(static_cast<double>(base)));
      for (Index channel = first; channel < end;) {
        const FeedRow row = job.stations.pattern(shape.element, group, feed, line, channel,
                                                 job.band.at(static_cast<double>(channel)), scalar);
        const Complex<Real> along_first = converted<Real>(row.first), along_second = converted<Real>(row.second);
        for (const Index same = math::min(job.stations.next_change(shape.element, group, channel), end); channel < same;
             ++channel) {
          sums[channel - base][0] += factors[channel - base] * along_first;
          sums[channel - base][1] += factors[channel - base] * along_second;
        }
      }
    }
    for (Index channel = first; channel < end; ++channel) {
      const Index term = ((channel - job.channels.first) * job.antenna_count + antenna) * job.source_count + source;
      for (int k = 0; k < 2; ++k) matrices[4 * term + 2 * Index{feed} + k] = sums[channel - base][k];
    }
  }
};

}  // namespace

template <class Real>
void queue_element_groups(const Exec& exec, const ArrayFactorJob<Real>& job, bool oskar, bool scalar,
                          Complex<Real>* matrices) {
  const IndexRun groups = groups_of(job.channels, array_factor_group);
  Kokkos::parallel_for(
      "fringekit::simulate::element_groups",
      LargeKernelRange<Exec>(exec, 0, (scalar ? 1 : 2) * groups.count * job.antenna_count * job.source_count),
      SumGroups<Real>{job, groups, oskar, scalar, matrices});
}

template void queue_element_groups(const Exec&, const ArrayFactorJob<float>&, bool, bool, Complex<float>*);
template void queue_element_groups(const Exec&, const ArrayFactorJob<double>&, bool, bool, Complex<double>*);

}  // namespace fringekit::detail
