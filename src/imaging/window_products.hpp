#pragma once

// How 32 threads of a GPU multiply 32 samples with a tile's window, which they hold in registers. Each thread has one
// part, real or imaginary, of a quarter of the columns in a quarter of the rows. A sample's taps are padded with zeros
// to the window's side, so that it is an outer product with no branch, atomic or varying address.

#include "core/backends.hpp"
#include "core/intrinsics.hpp"

namespace fringekit::detail {

enum class WindowJob { spread, interpolate };

inline constexpr int window_threads = 32;

/// Which cells of the window a thread holds.
struct WindowThread {
  int part;
  int first_column;
  int row_group;
};

template <class Real, int Side>
struct WindowCells {
  static constexpr int share = Side / 4;
  Real at[share][share];
};

/// A sample in scratch. Its size is an odd multiple of 16 bytes, so that threads which write their own meet in no bank.
template <class Real, int Side>
struct alignas(16) StagedSample {
  struct alignas(16) Taps {
    Real at[Side / 4];
  };

  Taps across[4];  ///< Column c is at [c % 4][c / 4]: neighbouring threads then hold neighbouring cells.
  Taps down[4];
  Real value[2];
};

/// The portable products, in which every thread goes through all the samples.
template <class Real, int Side>
struct PlainWindowProducts {
  using Cells = WindowCells<Real, Side>;
  using Staged = StagedSample<Real, Side>;
  static constexpr int share = Cells::share;
  static constexpr int group = 4;  ///< Samples that are unrolled together.
  static_assert(2 * Side >= window_threads);

  KOKKOS_FORCEINLINE_FUNCTION static WindowThread thread_of(WindowJob /*job*/, int rank) {
    return {rank % 2, rank / 2 % 4, rank / 8};
  }

  /// Adds the first `count` samples to `sums`. Those after them have no taps.
  KOKKOS_FORCEINLINE_FUNCTION static void spread(Cells& sums, const Staged* samples, int count,
                                                 const WindowThread& thread) {
    FRINGEKIT_NO_UNROLL
    for (int done = 0; done < count; done += group) {
      FRINGEKIT_UNROLL
      for (int k = 0; k < group; ++k) add_sample(sums, samples[done + k], thread);
    }
  }

  /// Gives each of the first `count` threads the sum of the window under its own sample's taps. Each thread's part of a
  /// sum replaces that sample's taps, and the thread that staged it adds them up. The whole team has the same `count`.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION static Complex<Real> interpolate(const Team& team, const Cells& cells, Staged* samples,
                                                               int count, const WindowThread& thread) {
    const int rank = team.team_rank() % window_threads;
    FRINGEKIT_NO_UNROLL
    for (int done = 0; done < count; done += group) {
      Real parts[group];
      FRINGEKIT_UNROLL
      for (int k = 0; k < group; ++k) parts[k] = weigh_cells(cells, samples[done + k], thread);
      team.team_barrier();
      FRINGEKIT_UNROLL
      for (int k = 0; k < group; ++k) reinterpret_cast<Real*>(samples + done + k)[rank] = parts[k];
    }
    team.team_barrier();

    const auto* const parts = reinterpret_cast<const Real*>(samples + rank);
    Complex<Real> sum = 0;
    FRINGEKIT_UNROLL
    for (int k = 0; k < window_threads; k += 2) sum += Complex<Real>(parts[k], parts[k + 1]);
    return sum;
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static void add_sample(Cells& sums, const Staged& sample, const WindowThread& thread) {
    const auto across = sample.across[thread.first_column], down = sample.down[thread.row_group];
    const Real value = sample.value[thread.part];
    FRINGEKIT_UNROLL
    for (int row = 0; row < share; ++row) {
      const Real scaled = value * down.at[row];
      FRINGEKIT_UNROLL
      for (int column = 0; column < share; ++column) sums.at[row][column] += scaled * across.at[column];
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Real weigh_cells(const Cells& cells, const Staged& sample,
                                                      const WindowThread& thread) {
    const auto across = sample.across[thread.first_column], down = sample.down[thread.row_group];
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
};

}  // namespace fringekit::detail
