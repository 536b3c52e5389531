#pragma once

// The tiled correlator on a GPU. A team takes a square tile of stations and a few sources at a time: it writes their
// station terms to scratch, and then each thread sums a small block of baselines in registers. A thread's stations
// are a team's width apart, so on the diagonal and at the array's end all threads skip the same blocks.

#include "correlate/station_terms.hpp"
#include "correlate/tile_schedule.hpp"

namespace fringekit::detail {

/// `ThreadsP` x `ThreadsQ` threads share `Tile` x `Tile` baselines; `Resident` teams must fit one multiprocessor.
template <int Tile, int ThreadsP, int ThreadsQ, int Resident>
struct TileShape {
  static constexpr int tile = Tile;
  static constexpr int threads_p = ThreadsP;
  static constexpr int threads_q = ThreadsQ;
  static constexpr int resident = Resident;
};

template <class Terms, class Shape, class Exec>
class DeviceTileSum {
  using Real = typename Terms::Real;
  static constexpr int order = Terms::order;
  static constexpr int tile = Shape::tile;
  static constexpr int threads = Shape::threads_p * Shape::threads_q;
  static constexpr int rows = tile / Shape::threads_p;
  static constexpr int columns = tile / Shape::threads_q;

  // Terms move in words of 16 bytes, the widest load, unless they are smaller.
  static constexpr int word_size = math::min<int>(16 / sizeof(Real), Terms::size);
  using Word = Packed<Real, word_size>;
  static constexpr int words = ceil_div(Terms::size, word_size);
  static constexpr int plain_words = ceil_div(Terms::plain_size, word_size);

  static constexpr int source_bytes = 2 * tile * words * sizeof(Word);
  static constexpr int scratch_limit = math::min(47, 200 / Shape::resident) * 1024;
  static constexpr int chunk = 16 * source_bytes <= scratch_limit ? 16 : 8 * source_bytes <= scratch_limit ? 8 : 4;

  struct StagedSource {
    Word sides[2][words][tile];
    Word bank_shift[chunk < 8 ? 2 : 1];  // Neighbouring threads stage neighbouring sources.
  };

  struct Scratch {
    StagedSource sources[chunk];
    int careful[chunk];  // 0, or the source's y_sign.
    HalvingTable halve;
  };

  using Policy = Kokkos::TeamPolicy<Exec, Kokkos::LaunchBounds<threads, Shape::resident>>;
  using Values = Real[words * word_size];
  using Sums = Matrix<Real, order>[rows][columns];

  /// Whether a block of a tile on the diagonal holds any pair with p < q.
  KOKKOS_FUNCTION static constexpr bool reaches_above_diagonal(int row, int column) {
    return row * Shape::threads_p < (column + 1) * Shape::threads_q;
  }

 public:
  static PartCounts launch(const Exec& exec, const Pass<Real>& pass) {
    int diagonal_blocks = 0;
    for (int k = 0; k < rows * columns; ++k) diagonal_blocks += reaches_above_diagonal(k / columns, k % columns);
    const TileSchedule schedule(pass, {tile, 4, multiprocessors(exec) * Shape::resident,
                                       static_cast<double>(diagonal_blocks) / (rows * columns), 8});
    Policy policy(exec, schedule.teams(), threads);
    policy.set_scratch_size(0, Kokkos::PerTeam(scratch_bytes<Scratch>()));
    Kokkos::parallel_for("fringekit::Correlator::sum_by_tile", policy, DeviceTileSum(pass, schedule));
    return schedule.counts();
  }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(const typename Policy::member_type& team) const {
    Scratch& scratch = team_scratch<Scratch>(team);
    const TileJob job = schedule_.job(team.league_rank());
    const int thread = team.team_rank();
    // Threads form 2 x 2 squares, in which pairs read the same word: a load then takes half the cycles.
    const int p = (thread >> 1 & 1) | (thread / (2 * Shape::threads_q) * 2);
    const int q = (thread & 1) | (thread >> 1 & (Shape::threads_q - 2));
    if constexpr (Terms::gaussian && !is_single<Real>) {
      if (thread < HalvingTable::size) scratch.halve.fill(thread);
    }

    const int run = is_single<Real> ? longest_run : pass_.sources;
    for (int start = job.sources.begin; start < job.sources.end; start += run) {
      const int end = math::min(start + run, job.sources.end);
      Sums sums;
      for (int first = start; first < end; first += chunk) {
        const int count = math::min(chunk, end - first);
        team.team_barrier();
        if (thread % chunk < count) stage(scratch, job, first + thread % chunk, thread);
        team.team_barrier();
        FRINGEKIT_NO_UNROLL
        for (int k = 0; k < count; ++k) {
          if (Terms::has_careful_form && scratch.careful[k] != 0) {
            add_source<Terms::has_careful_form>(sums, scratch, k, job, p, q);
          } else {
            add_source<false>(sums, scratch, k, job, p, q);
          }
        }
      }
      store(sums, job, job.first_p + p, job.first_q + q, start == job.sources.begin);
    }
  }

 private:
  DeviceTileSum(const Pass<Real>& pass, const TileSchedule& schedule) : pass_(pass), schedule_(schedule) {}

  KOKKOS_FORCEINLINE_FUNCTION void stage(Scratch& scratch, const TileJob& job, int source, int thread) const {
    SourceRecord record{};
    if constexpr (Terms::gaussian || Terms::smeared) record = pass_.source_records[source];
    if (thread < chunk) scratch.careful[thread] = record.careful * static_cast<int>(record.y_sign);
    const auto brightness = Brightness<Real, order>::of(pass_, source);
    StagedSource& staged = scratch.sources[thread % chunk];
    const bool careful = Terms::has_remainders && record.careful != 0;

    const auto compute = [&](Values& values, int station) {
      const auto jones = load_jones<order>(pass_, station, source);
      if (source + chunk < job.sources.end) prefetch(jones_address<order>(pass_, station, source + chunk));
      for (int k = 0; k < jones.size; ++k) values[k] = jones[k];
      if constexpr (Terms::gaussian || Terms::smeared) {
        const StationRecord place = pass_.station_records[station];
        if (careful) {
          Terms::template set_geometry<true>(values, place, record, pass_.fractional_bandwidth);
        } else {
          Terms::template set_geometry<false>(values, place, record, pass_.fractional_bandwidth);
        }
      }
    };
    const auto put = [&](const Values& values, int side, int slot) {
      FRINGEKIT_UNROLL
      for (int word = 0; word < words; ++word) {
        Word packed;
        for (int k = 0; k < word_size; ++k) packed.at[k] = values[word * word_size + k];
        if (word < plain_words || careful) staged.sides[side][word][slot] = packed;
      }
    };

    // Slots past the last station repeat it, and their sums are dropped.
    const int slots = math::min<int>(tile, ceil_div(pass_.stations - job.first_p, Shape::threads_p) * Shape::threads_p);
    const int last = pass_.stations - 1;
    for (int slot = thread / chunk; slot < slots; slot += threads / chunk) {
      Values values = {};
      compute(values, math::min(job.first_q + slot, last));
      put(values, 1, slot);
      if (job.first_p != job.first_q) compute(values, job.first_p + slot);
      brightness.apply(values);
      put(values, 0, slot);
    }
  }

  template <bool Careful>
  KOKKOS_FORCEINLINE_FUNCTION void add_source(Sums& sums, const Scratch& scratch, int source, const TileJob& job, int p,
                                              int q) const {
    const auto get = [&](Values& values, int side, int slot) {
      FRINGEKIT_UNROLL
      for (int word = 0; word < (Careful ? words : plain_words); ++word) {
        const Word packed = scratch.sources[source].sides[side][word][slot];
        for (int k = 0; k < word_size; ++k) values[word * word_size + k] = packed.at[k];
      }
    };
    const auto halve = [&](Real x) {
      if constexpr (is_single<Real>) {
        return native_exp2(-x);
      } else {
        return scratch.halve(x);
      }
    };
    const Real y_sign = Careful ? scratch.careful[source] : 1;

    Values left[rows];
    FRINGEKIT_UNROLL
    for (int row = 0; row < rows; ++row) get(left[row], 0, p + row * Shape::threads_p);

    const auto add_blocks = [&](auto whole) {
      FRINGEKIT_UNROLL
      for (int column = 0; column < columns; ++column) {
        if (!whole && job.first_q + column * Shape::threads_q >= pass_.stations) break;
        Values right;
        get(right, 1, q + column * Shape::threads_q);
        const auto add_rows = [&](bool above_diagonal) {
          FRINGEKIT_UNROLL
          for (int row = 0; row < rows; ++row) {
            if (reaches_above_diagonal(row, column) != above_diagonal) continue;
            const Real factor = Terms::template factor<Careful>(left[row], right, y_sign, halve);
            add_product<order>(sums[row][column], factor, left[row], right);
          }
        };
        add_rows(true);
        if (whole || job.first_p != job.first_q) add_rows(false);
      }
    };
#ifdef WHOLE
    if (!Careful && job.first_p != job.first_q && job.first_q + tile <= pass_.stations) return add_blocks(true);
#endif
    add_blocks(false);
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(const Sums& sums, const TileJob& job, int first_p, int first_q,
                                         bool first_run) const {
    FRINGEKIT_UNROLL
    for (int row = 0; row < rows; ++row) {
      FRINGEKIT_UNROLL
      for (int column = 0; column < columns; ++column) {
        const int p = first_p + row * Shape::threads_p;
        const int q = first_q + column * Shape::threads_q;
        if (p < q && q < pass_.stations) {
          store_part<order>(pass_, job.part, baseline_index(p, q, pass_.stations), sums[row][column], first_run);
        }
      }
    }
  }

  Pass<Real> pass_;
  TileSchedule schedule_;
};

}  // namespace fringekit::detail
