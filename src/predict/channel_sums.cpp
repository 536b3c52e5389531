#include "predict/channel_sums.hpp"

#include "core/teams.hpp"
#include "fringekit/core/launch.hpp"
#include "predict/channel_losses.hpp"
#include "predict/device_inputs.hpp"

namespace fringekit::detail {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;

/// One row's walk through a group of channels, for one source.
template <class Real, bool Gaussian>
struct Walk {
  static constexpr int size = channel_group<Real>;
  using Group = ChannelLosses<Real, size>;

  /// In one of the two channels at the middle.
  struct alignas(16) Middle {
    Real real;
    Real imag;
    Real loss;
    Real envelope_halvings;
  };

  struct alignas(2 * sizeof(Real)) Steps {
    Real phase;
    Real loss;
  };

  Middle middles[2];  ///< Above and below.
  Steps steps;

  KOKKOS_FORCEINLINE_FUNCTION static Walk of(const Group& group, const Triple& uvw_m, const Triple& sweep_m,
                                             const Triple& offset, const Triple& abc) {
    const double path_m = inner(uvw_m, offset);
    const Losses<Real> losses = group.smearing(path_m, inner(sweep_m, offset));
    const GroupPhasor<Real, size> phasor(path_m, group.channels());
    const Real cos_cos = phasor.middle.cos * phasor.half_step.cos, sin_sin = phasor.middle.sin * phasor.half_step.sin;
    const Real sin_cos = phasor.middle.sin * phasor.half_step.cos, cos_sin = phasor.middle.cos * phasor.half_step.sin;
    const Real halvings = Gaussian ? group.envelope_halvings(abc, uvw_m[0], uvw_m[1]) : 0;
    return {{Middle{cos_cos - sin_sin, sin_cos + cos_sin, losses.above, halvings},
             Middle{cos_cos + sin_sin, sin_cos - cos_sin, losses.below, halvings}},
            Steps{twice_cosine(phasor.half_step.sin), losses.step}};
  }

  /// Calls `use(step, real, imag)` with what multiplies the source's fluxes in each channel of one half of the group.
  template <class Use>
  KOKKOS_FORCEINLINE_FUNCTION static void take(const Group& group, int half, Middle own, Middle other, Steps steps,
                                               const Use& use) {
    Oscillator<Real> real{own.real, other.real}, imag{own.imag, other.imag}, loss{own.loss, other.loss};
    repeat(std::make_integer_sequence<int, size / 2>{}, [&](int step) FRINGEKIT_INLINED {
      const Real factor = Gaussian ? loss.now * group.envelope(own.envelope_halvings, half, step) : loss.now;
      use(step, factor * real.now, factor * imag.now);
      real.advance(steps.phase);
      imag.advance(steps.phase);
      loss.advance(steps.loss);
    });
  }
};

/// Some rows, a group of channels and a range of the sources.
template <class Real, int Stokes>
struct Share {
  static constexpr int size = channel_group<Real>;

  Index first_row;
  Index first_channel;
  Index partial;
  int begin;
  int end;
  const Real* fluxes;  ///< (source, place in the walk, Stokes).

  KOKKOS_FORCEINLINE_FUNCTION static Share of(const ChannelSumJob<Real>& job, Index item, Index rows) {
    const Index batches = (job.rows + rows - 1) / rows;
    const IndexRun groups = groups_of(job.channels, size);
    const Index nth_group = item / batches % groups.count, partial = item / batches / groups.count;
    return {item % batches * rows,
            (groups.first + nth_group) * size,
            partial,
            static_cast<int>(job.source_count * partial / job.partial_sums),
            static_cast<int>(job.source_count * (partial + 1) / job.partial_sums),
            job.brightness + nth_group * job.source_count * size * Stokes};
  }

  static Index count(const ChannelSumJob<Real>& job, Index rows) {
    return job.partial_sums * groups_of(job.channels, size).count * ceil_div(job.rows, rows);
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const ChannelSumJob<Real>& job, Index row, int place, int stokes,
                                         int run_begin, const Complex<Real>& sum) const {
    const Index slot = first_channel + walked_channel<size>(place) - job.channels.first;
    if (slot < 0 || slot >= job.channels.count || row >= job.rows) return;
    Complex<Real>& target = job.sums[((partial * job.channels.count + slot) * Stokes + stokes) * job.rows + row];
    target = job.adds || run_begin > begin ? target + sum : sum;
  }
};

/// On a GPU two threads share a row. Each starts the walks of half the sources, and then takes all the sources through
/// half the channels, with its sums in registers.
template <class Real, int Stokes, bool Gaussian>
struct SumOnDevice {
  using RowWalk = Walk<Real, Gaussian>;
  static constexpr int rows = 32, batch = 8, half_size = RowWalk::size / 2;
  static constexpr int threads = 2 * rows, resident = is_single<Real> ? 6 : 4;
  static constexpr int word_size = 16 / sizeof(Real), half_words = half_size * Stokes / word_size;
  using Word = Packed<Real, word_size>;
  using Sums = Real[half_size][Stokes][2];

  struct Sources {
    Word fluxes[batch][2][half_words];
    Triple offsets[batch];
    Triple shapes[batch];
  };

  struct Scratch {
    Sources sources[2];  ///< One batch is copied while the other is summed.
    typename RowWalk::Middle middles[batch][2][rows];
    typename RowWalk::Steps steps[batch][rows];
  };

  ChannelSumJob<Real> job;

  static void queue(const Exec& exec, const ChannelSumJob<Real>& job) {
    launch_early("fringekit::channel_sums", exec, static_cast<int>(Share<Real, Stokes>::count(job, rows)),
                 SumOnDevice{job});
  }

  KOKKOS_FORCEINLINE_FUNCTION void start_copies(Sources& sources, const Share<Real, Stokes>& share, int first,
                                                int thread) const {
    const int count = math::min(batch, share.end - first);
    if (count <= 0) return;
    const Word* const fluxes = reinterpret_cast<const Word*>(share.fluxes) + first * 2 * half_words;
    FRINGEKIT_UNROLL
    for (int k = 0; k < batch * 2 * half_words; k += threads) {
      const int word = k + thread;
      if (word >= batch * 2 * half_words) break;
      start_copy(reinterpret_cast<Word*>(sources.fluxes)[word], fluxes + word, word < count * 2 * half_words);
    }
    if (const int nth = thread / 3, axis = thread % 3; nth < batch) {
      // A short batch repeats its last source, with fluxes of 0.
      const int source = first + math::min(nth, count - 1);
      start_copy(sources.offsets[nth][axis], &job.sources[source].offset[axis]);
      if (Gaussian) start_copy(sources.shapes[nth][axis], job.gaussian_abc + 3 * source + axis);
    }
    end_batch_of_copies();
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    const auto share = Share<Real, Stokes>::of(job, team.league_rank(), rows);
    const int thread = team.team_rank(), row = thread % rows, half = thread / rows;
    await_previous_kernel();
    start_copies(scratch.sources[0], share, share.begin, thread);
    const typename RowWalk::Group group(job.band, share.first_channel, job.smearing_width_per_m);
    const Baseline& baseline = job.baselines[math::min(share.first_row + row, job.rows - 1)];
    const Triple uvw_m = baseline.uvw_m, sweep_m = sweep_of(uvw_m, job.declination, baseline.turn_rad);

    int stage = 0;
    each_run<Real>(share.begin, share.end, [&](int begin, int end) FRINGEKIT_INLINED {
      Sums sums = {};
      for (int first = begin; first < end; first += batch, stage ^= 1) {
        const Sources& sources = scratch.sources[stage];
        await_copies<0>();
        team.team_barrier();
        start_copies(scratch.sources[stage ^ 1], share, first + batch, thread);
        FRINGEKIT_UNROLL
        for (int k = 0; k < batch; k += 2) {
          const int nth = k + half;
          const auto walk =
              RowWalk::of(group, uvw_m, sweep_m, sources.offsets[nth], Gaussian ? sources.shapes[nth] : Triple{});
          scratch.middles[nth][0][row] = walk.middles[0];
          scratch.middles[nth][1][row] = walk.middles[1];
          scratch.steps[nth][row] = walk.steps;
        }
        team.team_barrier();
        const int count = math::min(batch, share.end - first);
        FRINGEKIT_NO_UNROLL
        for (int pair = 0; pair < count; pair += 2) {
          FRINGEKIT_UNROLL
          for (int nth = pair; nth < pair + 2; ++nth) {
            Word fluxes[half_words];
            FRINGEKIT_UNROLL
            for (int k = 0; k < half_words; ++k) fluxes[k] = sources.fluxes[nth][half][k];
            RowWalk::take(group, half, scratch.middles[nth][half][row], scratch.middles[nth][1 - half][row],
                          scratch.steps[nth][row], [&](int step, Real real, Real imag) FRINGEKIT_INLINED {
                            add(sums, fluxes, step, real, imag);
                          });
          }
        }
      }
      FRINGEKIT_UNROLL
      for (int k = 0; k < half_size * Stokes; ++k) {
        const Real* const sum = sums[k / Stokes][k % Stokes];
        share.store(job, share.first_row + row, half * half_size + k / Stokes, k % Stokes, begin, {sum[0], sum[1]});
      }
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION static void add(Sums& sums, const Word* fluxes, int step, Real real, Real imag) {
    repeat(std::make_integer_sequence<int, Stokes>{}, [&](int k) FRINGEKIT_INLINED {
      const Real flux = fluxes[(step * Stokes + k) / word_size].at[(step * Stokes + k) % word_size];
      sums[step][k][0] = multiply_add(flux, real, sums[step][k][0]);
      sums[step][k][1] = multiply_add(flux, imag, sums[step][k][1]);
    });
  }
};

/// A CPU takes rows side by side, in its vectors. It has registers for one channel's sums, so it first works out the
/// factors of several sources.
template <class Real, int Stokes, bool Gaussian>
struct SumOnHost {
  using RowWalk = Walk<Real, Gaussian>;
  using Group = typename RowWalk::Group;
  static constexpr int lanes = 8, size = RowWalk::size;
  using Sums = Real[size][2 * Stokes][lanes];

  struct Baselines {
    double uvw_m[3][lanes];
    double sweep_m[3][lanes];
  };

  ChannelSumJob<Real> job;

  static void queue(const Exec& exec, const ChannelSumJob<Real>& job) {
    Kokkos::parallel_for("fringekit::channel_sums", Range<Exec>(exec, 0, Share<Real, Stokes>::count(job, lanes)),
                         SumOnHost{job});
  }

  template <int Count>
  [[gnu::flatten]] void add_together(Sums& sums, const Baselines& baselines, const Group& group, const Real* table,
                                     int first) const {
    alignas(64) Real factors[size][Count][2][lanes];
    for (int n = 0; n < Count; ++n) {
      const Triple offset = job.sources[first + n].offset;
      const Triple abc = Gaussian ? load_triple(job.gaussian_abc, first + n) : Triple{};
      FRINGEKIT_SIMD
      for (int lane = 0; lane < lanes; ++lane) keep_factors(factors, n, lane, baselines, group, offset, abc);
    }
    for (int place = 0; place < size; ++place) {
      const Real* const fluxes = table + (first * size + place) * Stokes;
      FRINGEKIT_SIMD
      for (int lane = 0; lane < lanes; ++lane) add_factors(sums[place], factors[place], fluxes, lane);
    }
  }

  template <int Count>
  static void keep_factors(Real (&factors)[size][Count][2][lanes], int n, int lane, const Baselines& baselines,
                           const Group& group, const Triple& offset, const Triple& abc) {
    const auto own = [&](const double(&vector)[3][lanes]) {
      return Triple{{vector[0][lane], vector[1][lane], vector[2][lane]}};
    };
    const RowWalk walk = RowWalk::of(group, own(baselines.uvw_m), own(baselines.sweep_m), offset, abc);
    repeat(std::make_integer_sequence<int, 2>{}, [&](int half) {
      RowWalk::take(group, half, walk.middles[half], walk.middles[1 - half], walk.steps,
                    [&](int step, Real real, Real imag) {
                      factors[half * size / 2 + step][n][0][lane] = real;
                      factors[half * size / 2 + step][n][1][lane] = imag;
                    });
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

  Baselines baselines_from(Index first_row) const {
    Baselines baselines;
    for (int lane = 0; lane < lanes; ++lane) {
      const Baseline& row = job.baselines[math::min(first_row + lane, job.rows - 1)];
      const Triple sweep_m = sweep_of(row.uvw_m, job.declination, row.turn_rad);
      for (int k = 0; k < 3; ++k) {
        baselines.uvw_m[k][lane] = row.uvw_m[k];
        baselines.sweep_m[k][lane] = sweep_m[k];
      }
    }
    return baselines;
  }

  void operator()(Index item) const {
    const auto share = Share<Real, Stokes>::of(job, item, lanes);
    const Baselines baselines = baselines_from(share.first_row);
    const Group group(job.band, share.first_channel, job.smearing_width_per_m);
    each_run<Real>(share.begin, share.end, [&](int begin, int end) {
      Sums sums = {};
      int source = begin;
      for (; source + 8 <= end; source += 8) add_together<8>(sums, baselines, group, share.fluxes, source);
      for (; source < end; ++source) add_together<1>(sums, baselines, group, share.fluxes, source);
      for (int place = 0; place < size; ++place) {
        for (int k = 0; k < Stokes; ++k) {
          for (int lane = 0; lane < lanes; ++lane) {
            share.store(job, share.first_row + lane, place, k, begin,
                        {sums[place][2 * k][lane], sums[place][2 * k + 1][lane]});
          }
        }
      }
    });
  }
};

template <class Real, int Stokes, bool Gaussian>
using Sum = std::conditional_t<is_host<Exec>, SumOnHost<Real, Stokes, Gaussian>, SumOnDevice<Real, Stokes, Gaussian>>;

}  // namespace

template <class Real>
void queue_channel_sums(const Exec& exec, const ChannelSumJob<Real>& job) {
  if (job.gaussian_abc == nullptr) {
    job.stokes_count == 1 ? Sum<Real, 1, false>::queue(exec, job) : Sum<Real, 4, false>::queue(exec, job);
  } else {
    job.stokes_count == 1 ? Sum<Real, 1, true>::queue(exec, job) : Sum<Real, 4, true>::queue(exec, job);
  }
}

template void queue_channel_sums(const Exec&, const ChannelSumJob<float>&);
template void queue_channel_sums(const Exec&, const ChannelSumJob<double>&);

}  // namespace fringekit::detail
