#include "predict/channel_sums.hpp"

#include "core/device.hpp"
#include "core/sinc_polynomials.hpp"
#include "fringekit/core/launch.hpp"

namespace fringekit::detail {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;

template <class Real, int Stokes, bool Gaussian>
struct SumChannels {
  /// A CPU takes rows side by side, in its vectors.
  static constexpr int lanes = is_host<Exec> ? 8 : 1;
  static constexpr int size = channel_group<Real>;
  static constexpr int word_size = 16 / sizeof(Real);
  static constexpr int words = size * Stokes / word_size;  ///< Of one source's fluxes.

  using Sums = Real[size][2 * Stokes][lanes];
  using Word = Packed<Real, word_size>;

  struct Baselines {
    double uvw_m[3][lanes];
    double sweep_m[3][lanes];  ///< How far uvw moves while it is smeared.
  };

  /// What a thread's sources share.
  struct Group {
    ChannelGrid channels;
    double middle_per_m[2];  ///< Of the channels below and above the middle.
    double shortest_m;       ///< Of their wavelengths.
    Real middle_ratio[2];    ///< Their frequencies over the band's first.
    Real first_ratio;        ///< Of the group's first channel...
    Real step_ratio;         ///< ...and its step.
  };

  ChannelSumJob<Real> job;
  IndexRun groups;
  Index batches;

  /// Frequency times both smearing factors is a sinusoid in frequency too. These start its oscillator.
  struct Losses {
    Real below;
    Real above;
    Real step;
  };

  KOKKOS_FORCEINLINE_FUNCTION static Losses losses_of(double band_turns, double sweep_m, const Group& group) {
    const auto with = [&](const auto& sinc, Real half_sine) FRINGEKIT_INLINED {
      const Real band_loss = sinc(band_turns);
      return Losses{band_loss * group.middle_ratio[0] * sinc(sweep_m * group.middle_per_m[0]),
                    band_loss * group.middle_ratio[1] * sinc(sweep_m * group.middle_per_m[1]), twice_cosine(half_sine)};
    };
    const double half_step = sweep_m * (group.channels.step / 2);
    // Most terms lose little, and a short polynomial serves. A CPU's vectors would have to take both branches, and in
    // single precision the branch costs what it saves.
    constexpr int degree = 6;
    constexpr double reach = sinc_reach<Real, degree>, scale = sinc_scale<Real, degree>;
    if (!is_host<Exec> && !is_single<Real> && math::abs(band_turns) <= reach &&
        math::abs(sweep_m) <= reach * group.shortest_m) {
      const auto sinc = [](double t) { return near_sinc<degree>(static_cast<Real>(t * scale)); };
      return with(sinc, static_cast<Real>(pi * half_step) * sinc(half_step));
    }
    return with([](double t) { return far_sinc(static_cast<Real>(t)); },
                half_angle(static_cast<Real>(part_turn(half_step))).sin);
  }

  /// Calls `use(channel, real, imag)` with what multiplies a source's fluxes in each channel of the group.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION void walk_channels(int lane, const Baselines& baselines, const Group& group,
                                                 const Triple& offset, const Triple& abc, const Use& use) const {
    const auto along_offset = [&](const double(&vector)[3][lanes]) FRINGEKIT_INLINED {
      return vector[0][lane] * offset[0] + vector[1][lane] * offset[1] + vector[2][lane] * offset[2];
    };
    const double path_m = along_offset(baselines.uvw_m);
    const double sweep_m = along_offset(baselines.sweep_m);

    const Losses losses = losses_of(path_m * job.smearing_width_per_m, sweep_m, group);

    const GroupPhasor<Real, size> phasor(path_m, group.channels);
    const Real cos_cos = phasor.middle.cos * phasor.half_step.cos, sin_sin = phasor.middle.sin * phasor.half_step.sin;
    const Real sin_cos = phasor.middle.sin * phasor.half_step.cos, cos_sin = phasor.middle.cos * phasor.half_step.sin;
    const Real phase_step = twice_cosine(phasor.half_step.sin);

    Real envelope_halvings = 0;
    if constexpr (Gaussian) {
      envelope_halvings = static_cast<Real>(log2_e * job.band.first * job.band.first *
                                            envelope_exponent(abc, baselines.uvw_m[0][lane], baselines.uvw_m[1][lane]));
    }

    using Wave = Oscillator<Real>;
    const auto walk = [&](int first, int direction, Wave real, Wave imag, Wave loss) FRINGEKIT_INLINED {
      repeat(std::make_integer_sequence<int, size / 2>{}, [&](int step) FRINGEKIT_INLINED {
        const int channel = first + direction * step;
        Real factor = loss.now;
        if constexpr (Gaussian) {
          const Real ratio = group.first_ratio + static_cast<Real>(channel) * group.step_ratio;
          factor *= halvings(envelope_halvings * ratio * ratio);
        }
        use(channel, factor * real.now, factor * imag.now);
        real.advance(phase_step);
        imag.advance(phase_step);
        loss.advance(losses.step);
      });
    };
    const Real real_above = cos_cos - sin_sin, real_below = cos_cos + sin_sin;
    const Real imag_above = sin_cos + cos_sin, imag_below = sin_cos - cos_sin;
    walk(size / 2, 1, {real_above, real_below}, {imag_above, imag_below}, {losses.above, losses.below});
    walk(size / 2 - 1, -1, {real_below, real_above}, {imag_below, imag_above}, {losses.below, losses.above});
  }

  KOKKOS_FORCEINLINE_FUNCTION static Real flux_of(const Word* fluxes, int channel, int stokes) {
    // A GPU's compiler would otherwise load each number by itself.
    return load_constant(fluxes + (channel * Stokes + stokes) / word_size).at[(channel * Stokes + stokes) % word_size];
  }

  KOKKOS_FORCEINLINE_FUNCTION Triple abc_of(int source) const {
    Triple abc{};
    for (int k = 0; Gaussian && k < 3; ++k) abc[k] = job.gaussian_abc[3 * source + k];
    return abc;
  }

  /// A GPU's thread has all its sums in registers.
  KOKKOS_FORCEINLINE_FUNCTION void add_one_by_one(Sums& sums, const Baselines& baselines, const Group& group,
                                                  const Word* table, int begin, int end) const {
    Triple next_offset = job.sources[math::min(begin, job.source_count - 1)].offset;
    FRINGEKIT_NO_UNROLL
    for (int source = begin; source < end; ++source) {
      const int ahead = math::min(source + 2, end - 1);
      prefetch(job.sources + ahead);
      for (int word = 0; word < words; word += 8) prefetch(table + ahead * words + word);

      const Triple offset = next_offset;
      next_offset = job.sources[math::min(source + 1, end - 1)].offset;
      walk_channels(0, baselines, group, offset, abc_of(source),
                    [&](int channel, Real real, Real imag) FRINGEKIT_INLINED {
                      repeat(std::make_integer_sequence<int, Stokes>{}, [&](int k) FRINGEKIT_INLINED {
                        const Real flux = flux_of(table + source * words, channel, k);
                        sums[channel][2 * k][0] = multiply_add(flux, real, sums[channel][2 * k][0]);
                        sums[channel][2 * k + 1][0] = multiply_add(flux, imag, sums[channel][2 * k + 1][0]);
                      });
                    });
    }
  }

  /// A CPU has registers for one channel's sums, so it first works out the factors of `Count` sources.
  template <int Count>
  [[gnu::flatten]] void add_together(Sums& sums, const Baselines& baselines, const Group& group, const Word* table,
                                     int first) const {
    alignas(64) Real factors[size][Count][2][lanes];
    for (int n = 0; n < Count; ++n) {
      const Triple offset = job.sources[first + n].offset, abc = abc_of(first + n);
      FRINGEKIT_SIMD
      for (int lane = 0; lane < lanes; ++lane) keep_factors(factors, n, lane, baselines, group, offset, abc);
    }
    for (int channel = 0; channel < size; ++channel) {
      const Real* const fluxes = reinterpret_cast<const Real*>(table + first * words) + channel * Stokes;
      FRINGEKIT_SIMD
      for (int lane = 0; lane < lanes; ++lane) add_factors(sums[channel], factors[channel], fluxes, lane);
    }
  }

  template <int Count>
  void keep_factors(Real (&factors)[size][Count][2][lanes], int n, int lane, const Baselines& baselines,
                    const Group& group, const Triple& offset, const Triple& abc) const {
    walk_channels(lane, baselines, group, offset, abc, [&](int channel, Real real, Real imag) {
      factors[channel][n][0][lane] = real;
      factors[channel][n][1][lane] = imag;
    });
  }

  template <int Count>
  static void add_factors(Real (&sums)[2 * Stokes][lanes], const Real (&factors)[Count][2][lanes], const Real* fluxes,
                          int lane) {
    constexpr auto each_sum = std::make_integer_sequence<int, 2 * Stokes>{};
    Real own[2 * Stokes];
    repeat(each_sum, [&](int k) { own[k] = sums[k][lane]; });
    repeat(std::make_integer_sequence<int, Count>{}, [&](int n) {
      repeat(each_sum,
             [&](int k) { own[k] = multiply_add(fluxes[n * size * Stokes + k / 2], factors[n][k % 2][lane], own[k]); });
    });
    repeat(each_sum, [&](int k) { sums[k][lane] = own[k]; });
  }

  KOKKOS_FORCEINLINE_FUNCTION Baselines baselines_from(Index first_row) const {
    Baselines baselines;
    for (int lane = 0; lane < lanes; ++lane) {
      const Baseline& row = job.baselines[math::min(first_row + lane, job.rows - 1)];
      const Triple uvw_m = row.uvw_m;
      const Triple motion = cross_product({{0, job.declination.cos, job.declination.sin}}, uvw_m);
      for (int k = 0; k < 3; ++k) {
        baselines.uvw_m[k][lane] = uvw_m[k];
        baselines.sweep_m[k][lane] = motion[k] * row.turn_rad;
      }
    }
    return baselines;
  }

  KOKKOS_FORCEINLINE_FUNCTION Group group_from(Index first_channel) const {
    const ChannelGrid channels{job.band.at(static_cast<double>(first_channel)), job.band.step};
    const double below = channels.at(size / 2.0 - 1), above = channels.at(size / 2.0);
    const auto ratio = [&](double per_m) { return static_cast<Real>(per_m / job.band.first); };
    return {channels,
            {below, above},
            1 / math::max(math::abs(below), math::abs(above)),
            {ratio(below), ratio(above)},
            ratio(channels.first),
            ratio(channels.step)};
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const Sums& sums, Index partial, Index first_channel, Index first_row) const {
    FRINGEKIT_UNROLL
    for (int channel = 0; channel < size; ++channel) {
      const Index slot = first_channel + channel - job.channels.first;
      if (slot < 0 || slot >= job.channels.count) continue;
      FRINGEKIT_UNROLL
      for (int k = 0; k < Stokes; ++k) {
        Complex<Real>* const line =
            job.sums + ((partial * job.channels.count + slot) * Stokes + k) * job.rows + first_row;
        for (int lane = 0; lane < lanes && first_row + lane < job.rows; ++lane) {
          const Complex<Real> sum(sums[channel][2 * k][lane], sums[channel][2 * k + 1][lane]);
          line[lane] = job.adds ? line[lane] + sum : sum;
        }
      }
    }
  }

  KOKKOS_FUNCTION void operator()(Index item) const {
    const Index first_row = item % batches * lanes;
    const Index nth_group = item / batches % groups.count;
    const Index partial = item / batches / groups.count;
    const Index first_channel = (groups.first + nth_group) * size;
    const Baselines baselines = baselines_from(first_row);
    const Group group = group_from(first_channel);

    const Word* const table = reinterpret_cast<const Word*>(job.brightness) + nth_group * job.source_count * words;
    const auto end = static_cast<int>(job.source_count * (partial + 1) / job.partial_sums);
    auto source = static_cast<int>(job.source_count * partial / job.partial_sums);
    Sums sums = {};
#ifdef FRINGEKIT_HAS_DEVICE
    add_one_by_one(sums, baselines, group, table, source, end);
#else
    for (; source + 8 <= end; source += 8) add_together<8>(sums, baselines, group, table, source);
    for (; source < end; ++source) add_together<1>(sums, baselines, group, table, source);
#endif
    store(sums, partial, first_channel, first_row);
  }
};

template <class Real, int Stokes, bool Gaussian>
void launch(const Exec& exec, const ChannelSumJob<Real>& job) {
  using Kernel = SumChannels<Real, Stokes, Gaussian>;
  const Kernel kernel{job, groups_of(job.channels, Kernel::size), ceil_div(job.rows, Kernel::lanes)};
  using Policy = Kokkos::RangePolicy<Exec, Kokkos::IndexType<Index>, TeamBounds<128, 2>>;
  Kokkos::parallel_for("fringekit::channel_sums",
                       Policy(exec, 0, job.partial_sums * kernel.groups.count * kernel.batches), kernel);
}

}  // namespace

template <class Real>
void queue_channel_sums(const Exec& exec, const ChannelSumJob<Real>& job) {
  if (job.gaussian_abc == nullptr) {
    job.stokes_count == 1 ? launch<Real, 1, false>(exec, job) : launch<Real, 4, false>(exec, job);
  } else {
    job.stokes_count == 1 ? launch<Real, 1, true>(exec, job) : launch<Real, 4, true>(exec, job);
  }
}

template void queue_channel_sums(const Exec&, const ChannelSumJob<float>&);
template void queue_channel_sums(const Exec&, const ChannelSumJob<double>&);

}  // namespace fringekit::detail
