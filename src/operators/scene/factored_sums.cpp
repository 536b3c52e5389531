#include "operators/scene/factored_sums.hpp"

#include <cstring>

#include "core/teams.hpp"
#include "correlate/pass.hpp"
#include "predict/channel_losses.hpp"
#include "predict/channel_sums.hpp"
#include "predict/device_inputs.hpp"

namespace fringekit::detail {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;

/// A pair of tiles, a group of channels and a range of the sources.
template <class Real>
struct Share {
  using Terms = FactoredTerms<Real>;
  static constexpr int size = Terms::channels, tile = Terms::antennas;
  using Group = ChannelLosses<Real, size>;

  int first_p;
  int first_q;
  Index first_channel;
  int partial;
  SourceRange sources;
  const Terms* of_p;  ///< (source).
  const Terms* of_q;

  KOKKOS_FORCEINLINE_FUNCTION static Share of(const FactoredSumJob<Real>& job, Index item) {
    const Index tiles = Terms::tiles(job.antennas), pairs = Terms::tile_pairs(job.antennas);
    const IndexRun groups = groups_of(job.channels, size);
    const Index nth_group = item / pairs % groups.count;
    const auto partial = static_cast<int>(item / pairs / groups.count);
    // The pairs of tiles with p <= q are numbered like the baselines (p, q + 1) of one more tile.
    const StationPair pair = baseline_stations(item % pairs, tiles + 1);
    const Terms* const terms = job.terms + nth_group * tiles * job.source_count;
    return {pair.p * tile,
            (pair.q - 1) * tile,
            (groups.first + nth_group) * size,
            partial,
            part_range(job.source_count, partial, job.partial_sums, 1),
            terms + Index{pair.p} * job.source_count,
            terms + Index{pair.q - 1} * job.source_count};
  }

  static Index count(const FactoredSumJob<Real>& job) {
    return job.partial_sums * groups_of(job.channels, size).count * Terms::tile_pairs(job.antennas);
  }

  KOKKOS_FORCEINLINE_FUNCTION bool has(const FactoredSumJob<Real>& job, int p, int q) const {
    return first_p + p <= first_q + q && first_q + q < job.antennas;
  }

  /// Places past the last antenna repeat it, and their sums are dropped.
  KOKKOS_FORCEINLINE_FUNCTION Triple uvw_m(const FactoredSumJob<Real>& job, int p, int q) const {
    const Triple first = load_triple(job.antenna_uvw_m, math::min(first_p + p, job.antennas - 1));
    const Triple second = load_triple(job.antenna_uvw_m, math::min(first_q + q, job.antennas - 1));
    return {{first[0] - second[0], first[1] - second[1], first[2] - second[2]}};
  }

  /// `sum(channel, k)` refers to a run's matrices, as `Matrix` lays them out. They may be changed.
  template <class Sum>
  KOKKOS_FORCEINLINE_FUNCTION void store(const FactoredSumJob<Real>& job, int p, int q, int run_begin,
                                         const Sum& sum) const {
    // The plan's own memory is aligned for the widest loads.
    using Word = Packed<Real, 16 / sizeof(Real)>;
    constexpr int word_size = sizeof(Word) / sizeof(Real), words = 8 / word_size;
    if (!has(job, p, q)) return;
    const Index lower = first_p + p, higher = first_q + q, baselines = baseline_count(job.antennas);
    const Index pair = lower == higher ? baselines + lower : baseline_index(lower, higher, job.antennas);
    const auto each_word = [&](const auto& body) FRINGEKIT_INLINED {
      FRINGEKIT_UNROLL
      for (int k = 0; k < size * words; ++k) {
        const Index slot = first_channel + k / words - job.channels.first;
        const Index matrix = (partial * job.channels.count + slot) * (baselines + job.antennas) + pair;
        if (slot < 0 || slot >= job.channels.count) continue;
        body(reinterpret_cast<Word*>(job.sums + 4 * matrix)[k % words], k / words, k % words * word_size);
      }
    };
    const auto word_at = [&](int channel, int first) FRINGEKIT_INLINED {
      Word word;
      for (int k = 0; k < word_size; ++k) word.at[k] = sum(channel, first + k);
      return word;
    };
    const bool adds = job.adds || run_begin > sources.begin;
    if constexpr (has_atomic_add<Word>) {
      // No other thread has this pair, so the order of the additions is fixed.
      if (adds) {
        return each_word([&](Word& stored, int channel, int first)
                             FRINGEKIT_INLINED { start_atomic_add(stored, word_at(channel, first)); });
      }
    } else if (adds) {
      // All the loads come first, since a GPU would otherwise wait for each in turn.
      each_word([&](Word stored, int channel, int first) FRINGEKIT_INLINED {
        for (int k = 0; k < word_size; ++k) sum(channel, first + k) += stored.at[k];
      });
    }
    each_word([&](Word& stored, int channel, int first) FRINGEKIT_INLINED { stored = word_at(channel, first); });
  }
};

/// One source on one baseline. Its `matrix` is real, and half the work is saved, unless `HasStokesV`.
template <class Real, bool Gaussian, bool HasStokesV>
struct Term {
  using Terms = FactoredTerms<Real>;
  using Group = typename Share<Real>::Group;

  Matrix<Real, 2> matrix;
  Losses<Real> losses;
  Real envelope_halvings;

  KOKKOS_FORCEINLINE_FUNCTION Term(const typename Terms::Left& left, int p, const typename Terms::Right& right, int q,
                                   const Group& group, const Triple& uvw_m, const Triple& sweep_m, const Triple& offset,
                                   const Triple& abc)
      : losses(group.smearing(inner(uvw_m, offset), inner(sweep_m, offset))),
        envelope_halvings(Gaussian ? group.envelope_halvings(abc, uvw_m[0], uvw_m[1]) : 0) {
    Real first[8], second[4];
    left.matrix.get(p, first);
    right.matrix.get(q, second);
    repeat(std::make_integer_sequence<int, 8>{}, [&](int k) FRINGEKIT_INLINED {
      const int row = k / 4, column = k / 2 % 2, part = k % 2;
      matrix[k] =
          multiply_add(first[4 * row + part], second[2 * column], first[4 * row + 2 + part] * second[2 * column + 1]);
    });
  }

  /// `sum(channel, k)` refers to the baseline's sums.
  template <class Sum>
  KOKKOS_FORCEINLINE_FUNCTION void add_to(const Sum& sum, const typename Terms::Left& left, int p,
                                          const typename Terms::Right& right, int q, const Group& group) const {
    constexpr int size = Terms::channels;
    Oscillator<Real> walks[2] = {{losses.above, losses.below}, {losses.below, losses.above}};
    Real first[2 * size], second[2 * size];
    left.voltages.get(p, first);
    right.voltages.get(q, second);
    repeat(std::make_integer_sequence<int, size>{}, [&](int place) FRINGEKIT_INLINED {
      const int half = place / (size / 2), channel = walked_channel<size>(place);
      Oscillator<Real>& loss = walks[half];
      const Real factor = Gaussian ? loss.now * group.envelope(envelope_halvings, half, place % (size / 2)) : loss.now;
      loss.advance(losses.step);
      const Real scale = factor * second[2 * channel], slope = second[2 * channel + 1];
      const Real a = scale * first[2 * channel], b = scale * first[2 * channel + 1];
      const Real real = multiply_add(b, slope, a), imag = multiply_add(-a, slope, b);
      const auto add = [&](int k, Real weight, int element) FRINGEKIT_INLINED {
        if (HasStokesV || element % 2 == 0) sum(channel, k) = multiply_add(weight, matrix[element], sum(channel, k));
      };
      constexpr auto each_part = std::make_integer_sequence<int, 8>{};
      repeat(each_part, [&](int k) FRINGEKIT_INLINED { add(k, real, k); });
      repeat(each_part, [&](int k) FRINGEKIT_INLINED { add(k, k % 2 == 0 ? -imag : imag, k ^ 1); });
    });
  }
};

/// On a GPU each thread has one baseline, with its sums in registers.
template <class Real, bool Gaussian, bool HasStokesV>
struct SumOnDevice {
  using Terms = FactoredTerms<Real>;
  using Word = typename Terms::Word;
  static constexpr int tile = Terms::antennas;
  /// The sources between barriers. More than 4 take more scratch than a TeamPolicy has.
  static constexpr int batch = launches_early<Exec> ? 16 : 4;
  static_assert(sources_in_run<Real> % batch == 0);
  static constexpr int threads = tile * tile, resident = 1;

  struct Source {
    typename Terms::Left left;
    typename Terms::Right right;
    Triple offset;
    Triple shape;
  };

  /// One batch is copied while the other is summed.
  using Scratch = Source[2][batch];

  FactoredSumJob<Real> job;

  static void queue(const Exec& exec, const FactoredSumJob<Real>& job) {
    launch_early("fringekit::factored_sums", exec, static_cast<int>(Share<Real>::count(job)), SumOnDevice{job});
  }

  /// One word from each of `count` sources.
  template <class Side>
  KOKKOS_FORCEINLINE_FUNCTION static void start_side(Side& target, const Side& source, int word, int count) {
    static_assert(sizeof(Side) <= threads * sizeof(Word));
    if (word >= static_cast<int>(sizeof(Side) / sizeof(Word))) return;
    Word* const to = reinterpret_cast<Word*>(&target) + word;
    const Word* const from = reinterpret_cast<const Word*>(&source) + word;
    FRINGEKIT_UNROLL
    for (int nth = 0; nth < batch; ++nth) {
      start_copy(to[nth * sizeof(Source) / sizeof(Word)], from + nth * sizeof(Terms) / sizeof(Word), nth < count);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void start_copies(Source (&sources)[batch], const Share<Real>& share, int first,
                                                int thread) const {
    const int count = share.sources.end - first;
    if (count <= 0) return;
    start_side(sources[0].left, share.of_p[first].left, thread, count);
    start_side(sources[0].right, share.of_q[first].right, threads - 1 - thread, count);
    if (const int nth = thread / 3, axis = thread % 3; nth < math::min(batch, count)) {
      start_copy(sources[nth].offset[axis], &job.sources[first + nth].offset[axis]);
      if (Gaussian) start_copy(sources[nth].shape[axis], job.gaussian_abc + 3 * (first + nth) + axis);
    }
    end_batch_of_copies();
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    const auto share = Share<Real>::of(job, team.league_rank());
    const int thread = team.team_rank();
    await_previous_kernel();
    start_copies(scratch[0], share, share.sources.begin, thread);
    // Runs of 32 threads have 8 x 4 baselines. A load from scratch is twice as quick if the threads that share a word
    // are neighbours, so each run of 4 has 2 x 2.
    const int p = thread / 32 % 2 * 8 + thread / 8 % 4 * 2 + thread / 2 % 2;
    const int q = thread / 64 * 4 + thread / 4 % 2 * 2 + thread % 2;
    const typename Share<Real>::Group group(job.band, share.first_channel, job.smearing_width_per_m);
    const Triple uvw_m = share.uvw_m(job, p, q), sweep_m = sweep_of(uvw_m, job.declination, job.turn_rad);

    int stage = 0;
    each_run<Real>(share.sources.begin, share.sources.end, [&](int begin, int end) FRINGEKIT_INLINED {
      Real sums[Terms::channels][8] = {};
      const auto sum = [&](int channel, int k) FRINGEKIT_INLINED -> Real& { return sums[channel][k]; };
      for (int first = begin; first < end; first += batch, stage ^= 1) {
        await_copies<0>();
        team.team_barrier();
        start_copies(scratch[stage ^ 1], share, first + batch, thread);
        const int count = share.has(job, p, q) ? math::min(batch, share.sources.end - first) : 0;
        FRINGEKIT_NO_UNROLL
        for (int nth = 0; nth < count; ++nth) {
          const Source& source = scratch[stage][nth];
          const Term<Real, Gaussian, HasStokesV> term(source.left, p, source.right, q, group, uvw_m, sweep_m,
                                                      source.offset, Gaussian ? source.shape : Triple{});
          term.add_to(sum, source.left, p, source.right, q, group);
        }
      }
      share.store(job, p, q, begin, sum);
    });
  }
};

/// A CPU takes one antenna with a whole tile, in its vectors.
template <class Real, bool Gaussian, bool HasStokesV>
struct SumOnHost {
  using Terms = FactoredTerms<Real>;
  using Group = typename Share<Real>::Group;
  static constexpr int lanes = Terms::antennas;

  struct Baselines {
    alignas(64) Real sums[Terms::channels][8][lanes];
    double uvw_m[3][lanes];
    double sweep_m[3][lanes];
  };

  FactoredSumJob<Real> job;

  static void queue(const Exec& exec, const FactoredSumJob<Real>& job) {
    Kokkos::parallel_for("fringekit::factored_sums", Range<Exec>(exec, 0, Share<Real>::count(job) * lanes),
                         SumOnHost{job});
  }

  static void add_term(Baselines& baselines, const typename Terms::Left& left, int p,
                       const typename Terms::Right& right, int q, const Group& group, const Triple& offset,
                       const Triple& abc) {
    const auto own = [&](const double(&vector)[3][lanes]) {
      return Triple{{vector[0][q], vector[1][q], vector[2][q]}};
    };
    const Term<Real, Gaussian, HasStokesV> term(left, p, right, q, group, own(baselines.uvw_m), own(baselines.sweep_m),
                                                offset, abc);
    term.add_to([&](int channel, int k) -> Real& { return baselines.sums[channel][k][q]; }, left, p, right, q, group);
  }

  [[gnu::flatten]] void operator()(Index item) const {
    const auto share = Share<Real>::of(job, item / lanes);
    const auto p = static_cast<int>(item % lanes);
    if (share.first_p + p >= job.antennas) return;
    const Group group(job.band, share.first_channel, job.smearing_width_per_m);
    Baselines baselines;
    for (int q = 0; q < lanes; ++q) {
      const Triple uvw_m = share.uvw_m(job, p, q), sweep_m = sweep_of(uvw_m, job.declination, job.turn_rad);
      for (int k = 0; k < 3; ++k) {
        baselines.uvw_m[k][q] = uvw_m[k];
        baselines.sweep_m[k][q] = sweep_m[k];
      }
    }
    each_run<Real>(share.sources.begin, share.sources.end, [&](int begin, int end) {
      std::memset(baselines.sums, 0, sizeof baselines.sums);
      for (int source = begin; source < end; ++source) {
        const Triple offset = job.sources[source].offset;
        const Triple abc = Gaussian ? load_triple(job.gaussian_abc, source) : Triple{};
        const auto& left = share.of_p[source].left;
        const auto& right = share.of_q[source].right;
        FRINGEKIT_SIMD
        for (int q = 0; q < lanes; ++q) add_term(baselines, left, p, right, q, group, offset, abc);
      }
      for (int q = 0; q < lanes; ++q) {
        share.store(job, p, q, begin, [&](int channel, int k) -> Real& { return baselines.sums[channel][k][q]; });
      }
    });
  }
};

template <class Real, bool Gaussian, bool HasStokesV>
using Sum =
    std::conditional_t<is_host<Exec>, SumOnHost<Real, Gaussian, HasStokesV>, SumOnDevice<Real, Gaussian, HasStokesV>>;

}  // namespace

template <class Real>
void queue_factored_sums(const Exec& exec, const FactoredSumJob<Real>& job) {
  if (job.gaussian_abc == nullptr) {
    job.has_stokes_v ? Sum<Real, false, true>::queue(exec, job) : Sum<Real, false, false>::queue(exec, job);
  } else {
    job.has_stokes_v ? Sum<Real, true, true>::queue(exec, job) : Sum<Real, true, false>::queue(exec, job);
  }
}

template void queue_factored_sums(const Exec&, const FactoredSumJob<float>&);
template void queue_factored_sums(const Exec&, const FactoredSumJob<double>&);

}  // namespace fringekit::detail
