#pragma once

// A GPU's kernels over tiles. A team of 32 holds a tile's whole window in registers: each thread has one part, real or
// imaginary, of a quarter of the columns in a quarter of the rows. Samples are taken 32 at a time. First each thread
// writes one sample's taps to scratch, padded with zeros to the window's side. Then every thread goes through all 32,
// so a sample is an outer product with no branch, atomic or varying address.

#include "core/teams.hpp"
#include "imaging/sorted_samples.hpp"

namespace fringekit::detail {

enum class WindowJob { spread, interpolate };

template <WindowJob Job, class Real, class Exec, int Side>
struct TileWindows {
  static constexpr int threads = 32;
  static constexpr int resident = is_single<Real> ? 28 : 16;
  static constexpr int share = Side / 4;
  static constexpr int group = 4;  ///< Samples that are unrolled together.

  struct alignas(16) Taps {
    Real at[share];
  };

  /// An odd multiple of 16 bytes, so that threads which write their own meet in no bank.
  struct alignas(16) Staged {
    Taps across[4];  ///< Column c is at [c % 4][c / 4]: neighbouring threads then hold neighbouring cells.
    Taps down[4];
    Real value[2];
  };
  static_assert(sizeof(Staged) % 32 == 16 && 2 * Side >= threads);

  struct Scratch {
    Staged samples[threads];
  };

  struct Thread {
    int part;
    int first_column;
    int row_group;
  };

  struct Cells {
    Real at[share][share];
  };

  PlaneWork<Real, Exec> work;
  int teams;
  /// As an argument they are in the constant cache. The scratch leaves little of the other.
  TapPolynomial<Real> first_taps[max_taps<Real> / 2];

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    await_previous_kernel();
    const int rank = team.team_rank(), pieces = work.sorted.tally().pieces;
    const Thread thread{rank % 2, rank / 2 % 4, rank / 8};
    for (int index = team.league_rank(); index < pieces; index += teams) {
      if constexpr (Job == WindowJob::spread) {
        spread(team, scratch, thread, work.sorted.pieces(index));
      } else {
        interpolate(team, scratch, thread, work.sorted.pieces(index));
      }
    }
  }

  /// Calls `body(cell, part)` for each of the thread's cells, with that part of it on the grid.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void with_grid(const Thread& thread, const TilePiece& piece, Cells& cells,
                                             const Body& body) const {
    const int top = work.top(piece) + thread.row_group * share, left = work.left(piece) + thread.first_column;
    FRINGEKIT_UNROLL
    for (int row = 0; row < share; ++row) {
      Real* const line = reinterpret_cast<Real*>(&work.grid(work.wrapped(top + row, 0), 0)) + thread.part;
      FRINGEKIT_UNROLL
      for (int column = 0; column < share; ++column) {
        body(cells.at[row][column], line[2 * work.wrapped(left + 4 * column, 1)]);
      }
    }
  }

  /// Returns the sample's share of the plane. A slot past the piece's end gets no taps.
  KOKKOS_FORCEINLINE_FUNCTION Real stage(Staged& staged, int slot, const TilePiece& piece) const {
    FRINGEKIT_UNROLL
    for (int k = 0; k < 4; ++k) staged.across[k] = staged.down[k] = Taps{};
    if (slot >= piece.end) return 0;
    const SampleEntry<Real> entry = load_constant(work.entries + slot);
    if (slot + threads < piece.end) {
      prefetch(work.entries + slot + threads);
      prefetch(work.values + slot + threads);
    }

    Real* const across = reinterpret_cast<Real*>(&staged);
    Real* const down = across + Side + entry.row();
    const auto across_at = [&](unsigned column) -> Real& { return across[column % 4 * share + column / 4]; };
    FRINGEKIT_NO_UNROLL
    for (int tap = 0, mirror = work.uv_taps - 1; tap <= mirror; ++tap, --mirror) {
      const TapPolynomial<Real>& terms = first_taps[tap];
      const auto half = [&](Real t, int first) {
        return horner<tap_terms<Real> / 2 - 1>(t * t, [&](auto k) { return terms.at[2 * decltype(k)::value + first]; });
      };
      const Real even_u = half(entry.offset_u, 0), odd_u = half(entry.offset_u, 1);
      const Real even_v = half(entry.offset_v, 0), odd_v = half(entry.offset_v, 1);
      across_at(entry.column() + tap) = even_u + entry.offset_u * odd_u;
      across_at(entry.column() + mirror) = even_u - entry.offset_u * odd_u;
      down[tap] = even_v + entry.offset_v * odd_v;
      down[mirror] = even_v - entry.offset_v * odd_v;
    }
    return work.share_of_plane(entry);
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void spread(const Team& team, Scratch& scratch, const Thread& thread,
                                          const TilePiece piece) const {
    Cells sums{};
    for (int first = piece.begin; first < piece.end; first += threads) {
      const int slot = first + team.team_rank(), count = math::min(piece.end - first, int{threads});
      Staged& own = scratch.samples[team.team_rank()];
      const Complex<Real> value = slot < piece.end ? load_constant(work.values + slot) : Complex<Real>();
      const Real weight = stage(own, slot, piece);
      own.value[0] = weight * value.real();
      own.value[1] = weight * value.imag();
      team.team_barrier();

      // Short runs of sums keep a float's rounding small when many samples coincide.
      Cells run{};
      Cells& target = is_single<Real> ? run : sums;
      FRINGEKIT_NO_UNROLL
      for (int done = 0; done < count; done += group) {
        FRINGEKIT_UNROLL
        for (int k = 0; k < group; ++k) add_sample(target, scratch.samples[done + k], thread);
      }
      if constexpr (is_single<Real>) {
        FRINGEKIT_UNROLL
        for (int k = 0; k < share * share; ++k) sums.at[k / share][k % share] += run.at[k / share][k % share];
      }
      team.team_barrier();
    }
    with_grid(thread, piece, sums, [](Real sum, Real& cell) {
      if (sum != 0) Kokkos::atomic_add(&cell, sum);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION static void add_sample(Cells& sums, const Staged& sample, const Thread& thread) {
    const Taps across = sample.across[thread.first_column], down = sample.down[thread.row_group];
    const Real value = sample.value[thread.part];
    FRINGEKIT_UNROLL
    for (int row = 0; row < share; ++row) {
      const Real scaled = value * down.at[row];
      FRINGEKIT_UNROLL
      for (int column = 0; column < share; ++column) sums.at[row][column] += scaled * across.at[column];
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Real weigh_cells(const Cells& cells, const Staged& sample, const Thread& thread) {
    const Taps across = sample.across[thread.first_column], down = sample.down[thread.row_group];
    Real sum = 0;
    FRINGEKIT_UNROLL
    for (int row = 0; row < share; ++row) {
      Real line = cells.at[row][0] * across.at[0];
      FRINGEKIT_UNROLL
      for (int column = 1; column < share; ++column) line += cells.at[row][column] * across.at[column];
      sum += line * down.at[row];
    }
    return sum;
  }

  /// Each thread's part of a sample's sum replaces that sample's taps, and the thread that staged it adds them up.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void interpolate(const Team& team, Scratch& scratch, const Thread& thread,
                                               const TilePiece piece) const {
    Cells cells;
    with_grid(thread, piece, cells, [](Real& copy, const Real& cell) { copy = cell; });
    for (int first = piece.begin; first < piece.end; first += threads) {
      const int slot = first + team.team_rank(), count = math::min(piece.end - first, int{threads});
      Staged& own = scratch.samples[team.team_rank()];
      const Complex<Real> before = slot < piece.end ? work.values[slot] : Complex<Real>();
      const Real weight = stage(own, slot, piece);
      team.team_barrier();

      FRINGEKIT_NO_UNROLL
      for (int done = 0; done < count; done += group) {
        Real parts[group];
        FRINGEKIT_UNROLL
        for (int k = 0; k < group; ++k) parts[k] = weigh_cells(cells, scratch.samples[done + k], thread);
        team.team_barrier();
        FRINGEKIT_UNROLL
        for (int k = 0; k < group; ++k)
          reinterpret_cast<Real*>(&scratch.samples[done + k])[team.team_rank()] = parts[k];
      }
      team.team_barrier();

      if (slot < piece.end) {
        const auto* const parts = reinterpret_cast<const Real*>(&own);
        Complex<Real> sum = 0;
        FRINGEKIT_UNROLL
        for (int k = 0; k < threads; k += 2) sum += Complex<Real>(parts[k], parts[k + 1]);
        work.values[slot] = before + sum * weight;
      }
    }
  }
};

template <WindowJob Job, int Side, class Real, class Exec>
void launch_windows_of(const Exec& exec, const PlaneWork<Real, Exec>& work, Index samples) {
  // The count of pieces stays on the device. Many more teams than run at once even out their lengths.
  const auto teams = static_cast<int>(std::min<Index>(ceil_div(samples, 4), exec.concurrency() / 8));
  TileWindows<Job, Real, Exec, Side> windows{work, teams, {}};
  std::copy_n(work.uv_table->by_tap, max_taps<Real> / 2, windows.first_taps);
  launch_early(Job == WindowJob::spread ? "fringekit::Gridder::spread" : "fringekit::Gridder::interpolate", exec, teams,
               windows);
}

template <WindowJob Job, class Real, class Exec>
void launch_windows(const Exec& exec, const PlaneWork<Real, Exec>& work, Index samples) {
  constexpr int small = window_side(false, 1), large = window_side(false, max_taps<Real>);
  if (window_side(false, work.uv_taps) == small) {
    launch_windows_of<Job, small>(exec, work, samples);
  } else {
    launch_windows_of<Job, large>(exec, work, samples);
  }
}

}  // namespace fringekit::detail
