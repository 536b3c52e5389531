// Two channels at the same distance from a group's middle have the terms z (cos x +- i sin x). So the sums of z cos x
// and z sin x serve both, and an element costs three multiply-adds for each channel.

#include "beam/array_factor.hpp"

#include "core/device.hpp"
#include "fringekit/core/launch.hpp"

namespace fringekit::detail {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;

template <class Real>
struct SumElements {
  /// A CPU takes sources side by side, in its vectors.
  static constexpr int lanes = is_host<Exec> ? 8 : 1;
  static constexpr int pairs = array_factor_group / 2;

  /// The real and imaginary parts of z cos x, and then of z sin x.
  using Sums = Real[pairs][4][lanes];

  ArrayFactorJob<Real> job;
  IndexRun groups;
  Index batches;

  KOKKOS_FORCEINLINE_FUNCTION void add_level(Sums& sums, const IndexRun& run, const double (&from_target)[3][lanes],
                                             const Triple& target, const ChannelGrid& channels) const {
    for (Index k = run.first; k < run.first + run.count; ++k) {
      const SteeredElement element = load_constant(job.stations.elements + k);
      const auto weight_real = static_cast<Real>(element.weight[0]), weight_imag = static_cast<Real>(element.weight[1]);
      FRINGEKIT_SIMD
      for (int lane = 0; lane < lanes; ++lane) {
        add_element(sums, lane, weight_real, weight_imag,
                    element.path_m({{from_target[0][lane], from_target[1][lane], from_target[2][lane]}}, target),
                    channels);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void add_element(Sums& sums, int lane, Real weight_real, Real weight_imag,
                                                      double path_m, const ChannelGrid& channels) {
    const GroupPhasor<Real, array_factor_group> phasor(path_m, channels);
    const Real real = weight_real * phasor.middle.cos - weight_imag * phasor.middle.sin;
    const Real imag = weight_real * phasor.middle.sin + weight_imag * phasor.middle.cos;
    const Real step = twice_cosine(phasor.half_step.sin);
    Oscillator<Real> cosine{phasor.half_step.cos, phasor.half_step.cos};
    Oscillator<Real> sine{phasor.half_step.sin, -phasor.half_step.sin};
    repeat(std::make_integer_sequence<int, pairs>{}, [&](int pair) FRINGEKIT_INLINED {
      sums[pair][0][lane] += real * cosine.now;
      sums[pair][1][lane] += imag * cosine.now;
      sums[pair][2][lane] += real * sine.now;
      sums[pair][3][lane] += imag * sine.now;
      cosine.advance(step);
      sine.advance(step);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const Sums& sums, Index group, Index antenna, Index first_source,
                                         bool first_level) const {
    FRINGEKIT_UNROLL
    for (int k = 0; k < array_factor_group; ++k) {
      const Index slot = group * array_factor_group + k - job.channels.first;
      if (slot < 0 || slot >= job.channels.count) continue;
      const int pair = k < pairs ? pairs - 1 - k : k - pairs;
      const Real sign = k < pairs ? -1 : 1;
      for (int lane = 0; lane < lanes && first_source + lane < job.source_count; ++lane) {
        const Complex<Real> sum(sums[pair][0][lane] - sign * sums[pair][3][lane],
                                sums[pair][1][lane] + sign * sums[pair][2][lane]);
        Complex<Real>& factor =
            job.factors[(slot * job.antenna_count + antenna) * job.source_count + first_source + lane];
        factor = first_level ? sum : factor * sum;
      }
    }
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    const Index first_source = item % batches * lanes;
    const Index antenna = item / batches % job.antenna_count;
    const Index group = groups.first + item / batches / job.antenna_count;
    const PlacedAntenna& placed = job.antennas[antenna];
    const StationShape& shape = job.stations.shapes[placed.station];
    if (placed.blind) return;

    const Triple target = placed.horizon.centre();
    double from_target[3][lanes];
    for (int lane = 0; lane < lanes; ++lane) {
      const Triple direction = placed.horizon(job.sources[math::min(first_source + lane, job.source_count - 1)].seen);
      for (int k = 0; k < 3; ++k) from_target[k][lane] = direction[k] - target[k];
    }
    const ChannelGrid channels{job.band.at(static_cast<double>(group * array_factor_group)), job.band.step};
    for (Index level = 0; level < shape.levels.count; ++level) {
      Sums sums = {};
      add_level(sums, job.stations.levels[shape.levels.first + level], from_target, target, channels);
      store(sums, group, antenna, first_source, level == 0);
    }
  }
};

}  // namespace

template <class Real>
void queue_array_factors(const Exec& exec, const ArrayFactorJob<Real>& job) {
  const SumElements<Real> kernel{job, groups_of(job.channels, array_factor_group),
                                 ceil_div(job.source_count, SumElements<Real>::lanes)};
  Kokkos::parallel_for("fringekit::simulate::array_factors",
                       LargeKernelRange<Exec>(exec, 0, kernel.groups.count * job.antenna_count * kernel.batches),
                       kernel);
}

template void queue_array_factors(const Exec&, const ArrayFactorJob<float>&);
template void queue_array_factors(const Exec&, const ArrayFactorJob<double>&);

}  // namespace fringekit::detail
