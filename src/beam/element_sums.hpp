#pragma once

// Two ways to sum the phasors of a station's elements in a group of channels. Each takes `Lanes` sources side by side,
// and keeps `Count` sums, in which an element has different real gains.

#include "beam/array_factor.hpp"
#include "core/device.hpp"
#include "core/quick_terms.hpp"

namespace fringekit::detail {

/// Two channels at the same distance from the group's middle have the terms z (cos x +- i sin x). So the sums of
/// z cos x and z sin x serve both, and an element costs three multiply-adds for each channel.
template <class Real, int Lanes, int Count>
struct SteppedSums {
  using Bounds = ManyRegisters;
  static constexpr int pairs = array_factor_group / 2;

  ChannelGrid channels;
  Real at[pairs][Count][4][Lanes] = {};  ///< The real and imaginary parts of z cos x, and then of z sin x.

  KOKKOS_FORCEINLINE_FUNCTION void add(int lane, Real weight_real, Real weight_imag, const Real (&gains)[Count],
                                       double path_m) {
    const GroupPhasor<Real, array_factor_group> phasor(path_m, channels);
    const Real real = weight_real * phasor.middle.cos - weight_imag * phasor.middle.sin;
    const Real imag = weight_real * phasor.middle.sin + weight_imag * phasor.middle.cos;
    const Real step = twice_cosine(phasor.half_step.sin);
    Oscillator<Real> cosine{phasor.half_step.cos, phasor.half_step.cos};
    Oscillator<Real> sine{phasor.half_step.sin, -phasor.half_step.sin};
    repeat(std::make_integer_sequence<int, pairs>{}, [&](int pair) FRINGEKIT_INLINED {
      repeat(std::make_integer_sequence<int, Count>{}, [&](int n) FRINGEKIT_INLINED {
        at[pair][n][0][lane] += gains[n] * real * cosine.now;
        at[pair][n][1][lane] += gains[n] * imag * cosine.now;
        at[pair][n][2][lane] += gains[n] * real * sine.now;
        at[pair][n][3][lane] += gains[n] * imag * sine.now;
      });
      cosine.advance(step);
      sine.advance(step);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION Complex<Real> in_channel(int channel, int n, int lane) const {
    const auto& own = at[channel < pairs ? pairs - 1 - channel : channel - pairs][n];
    const Real sign = channel < pairs ? -1 : 1;
    return {own[0][lane] - sign * own[3][lane], own[1][lane] + sign * own[2][lane]};
  }
};

/// Where `is_narrow_band`, the sums of z x^n give every channel as a power series.
template <class Real, int Lanes, int Count>
struct SeriesSums {
  /// An element is one long chain of dependent steps, so a GPU needs many threads at once.
  using Bounds = TeamBounds<128, (Count <= 2 ? 4 : is_single<Real> ? 3 : 2)>;
  static constexpr int terms = is_single<Real> ? 5 : 9;
  static constexpr double middle = (array_factor_group - 1) / 2.0;

  ChannelGrid channels;
  Real at[terms][Count][2][Lanes] = {};

  KOKKOS_FORCEINLINE_FUNCTION void add(int lane, Real weight_real, Real weight_imag, const Real (&gains)[Count],
                                       double path_m) {
    const math::SinCos<Real> phase = quick_phasor<Real>(path_m, channels.at(middle));
    const Real real = weight_real * phase.cos - weight_imag * phase.sin;
    const Real imag = weight_real * phase.sin + weight_imag * phase.cos;
    const auto step_rad = static_cast<Real>(path_m * (2 * pi * channels.step));
    Real power = 1;
    repeat(std::make_integer_sequence<int, terms>{}, [&](int term) FRINGEKIT_INLINED {
      repeat(std::make_integer_sequence<int, Count>{}, [&](int n) FRINGEKIT_INLINED {
        at[term][n][0][lane] = multiply_add(gains[n] * real, power, at[term][n][0][lane]);
        at[term][n][1][lane] = multiply_add(gains[n] * imag, power, at[term][n][1][lane]);
      });
      power *= step_rad;
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION Complex<Real> in_channel(int channel, int n, int lane) const {
    Complex<Real> sum;
    FRINGEKIT_UNROLL
    for (int term = terms - 1; term >= 0; --term) {
      const auto steps = static_cast<Real>((channel - middle) / (term + 1));
      sum = Complex<Real>(at[term][n][0][lane] - steps * sum.imag(), at[term][n][1][lane] + steps * sum.real());
    }
    return sum;
  }
};

/// Some sources as one station sees them, in one group of channels.
template <class Real, int Lanes>
struct StationView {
  Index first_source;
  Index antenna;
  Index group;
  const PlacedAntenna& placed;
  const StationShape& shape;
  ChannelGrid channels;
  Triple target;
  double from_target[3][Lanes] = {};

  /// `item` counts through the batches of sources, the antennas and the job's groups of channels.
  KOKKOS_FORCEINLINE_FUNCTION StationView(const ArrayFactorJob<Real>& job, Index item)
      : first_source(item % batches(job) * Lanes),
        antenna(item / batches(job) % job.antenna_count),
        group(job.channels.first / array_factor_group + item / batches(job) / job.antenna_count),
        placed(job.antennas[antenna]),
        shape(job.stations.shapes[placed.station]),
        channels{job.band.at(static_cast<double>(group * array_factor_group)), job.band.step},
        target(placed.horizon.centre()) {
    for (int lane = 0; lane < Lanes; ++lane) {
      const Triple direction = placed.horizon(job.sources[math::min(first_source + lane, job.source_count - 1)].seen);
      for (int k = 0; k < 3; ++k) from_target[k][lane] = direction[k] - target[k];
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Index batches(const ArrayFactorJob<Real>& job) {
    return (job.source_count + Lanes - 1) / Lanes;
  }

  static Index items(const ArrayFactorJob<Real>& job) {
    return groups_of(job.channels, array_factor_group).count * job.antenna_count * batches(job);
  }

  KOKKOS_FORCEINLINE_FUNCTION Triple offset(int lane) const {
    return {{from_target[0][lane], from_target[1][lane], from_target[2][lane]}};
  }

  /// A GPU's threads would all wait for each element in turn. So each asks for a share of them beforehand.
  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION void prefetch_together(const T* values, Index count) const {
    constexpr Index piece = 32, threads = 128, most = 1 << 15;
    const Index bytes = math::min<Index>(count * sizeof(T), most);
    for (Index at = first_source / Lanes % threads * piece; at < bytes; at += threads * piece) {
      prefetch(reinterpret_cast<const char*>(values) + at);
    }
  }

  /// `gains_of(nth)(lane, values)` sets the gains of the run's nth element towards one source.
  template <template <class, int, int> class Sums, int Count, class Gains>
  KOKKOS_FORCEINLINE_FUNCTION void add_elements(Sums<Real, Lanes, Count>& sums, const StationTables& stations,
                                                const IndexRun& run, const Gains& gains_of) const {
    prefetch_together(stations.elements + run.first, run.count);
    FRINGEKIT_NO_UNROLL
    for (Index k = run.first; k < run.first + run.count; ++k) {
      const SteeredElement element = load_constant(stations.elements + k);
      const auto weight_real = static_cast<Real>(element.weight[0]), weight_imag = static_cast<Real>(element.weight[1]);
      const auto gains = gains_of(k - run.first);
      const auto add = [&](int lane) FRINGEKIT_INLINED {
        Real own[Count];
        gains(lane, own);
        sums.add(lane, weight_real, weight_imag, own, element.path_m(offset(lane), target));
      };
      FRINGEKIT_SIMD
      for (int lane = 0; lane < Lanes; ++lane) add(lane);
    }
  }

  /// Calls `use(channel of the group, lane, place among the job's results)` for each result that the job wants.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void each_result(const ArrayFactorJob<Real>& job, const Use& use) const {
    FRINGEKIT_UNROLL
    for (int channel = 0; channel < array_factor_group; ++channel) {
      const Index slot = group * array_factor_group + channel - job.channels.first;
      FRINGEKIT_UNROLL
      for (int lane = 0; lane < Lanes; ++lane) {
        if (slot < 0 || slot >= job.channels.count || first_source + lane >= job.source_count) continue;
        use(channel, lane, (slot * job.antenna_count + antenna) * job.source_count + first_source + lane);
      }
    }
  }
};

}  // namespace fringekit::detail
