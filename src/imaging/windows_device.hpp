#pragma once

// A GPU's kernels over tiles. A team holds a tile's whole window in registers, and takes as many samples at a time as
// it has threads. Each thread writes one sample's taps to scratch, and then they multiply all of those with the window.
// A wavefront of 64 is two crews, each with a copy of the window and half of the samples.

#include "core/teams.hpp"
#include "imaging/sorted_samples.hpp"
#include "imaging/window_tensor_products.hpp"

namespace fringekit::detail {

template <WindowJob Job, class Real, class Exec, class Products>
struct TileWindows {
  using Cells = typename Products::Cells;
  using Staged = typename Products::Staged;
  using Thread = WindowThread;
  static constexpr int threads = std::max(window_threads, wave_lanes<Exec>);
  static constexpr int resident = is_single<Real> ? 28 : 16;
  static constexpr int share = Cells::share;
  static_assert(sizeof(Staged) % 32 == 16);

  struct Scratch {
    Staged samples[threads];
  };

  PlaneWork<Real, Exec> work;
  int teams;
  /// As an argument they are in the constant cache. The scratch leaves little of the other.
  TapPolynomial<Real> first_taps[max_taps<Real> / 2];

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    await_previous_kernel();
    const int pieces = work.sorted.tally().pieces;
    const Thread thread = Products::thread_of(Job, team.team_rank() % window_threads);
    for (int index = team.league_rank(); index < pieces; index += teams) {
      if constexpr (Job == WindowJob::spread) {
        spread(team, scratch, thread, work.sorted.pieces(index));
      } else {
        interpolate(team, scratch, thread, work.sorted.pieces(index));
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Staged* crew_samples(Scratch& scratch, int rank) {
    return scratch.samples + (threads > window_threads ? rank / window_threads * window_threads : 0);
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
    for (int k = 0; k < 4; ++k) staged.across[k] = staged.down[k] = {};
    if (slot >= piece.end) return 0;
    const SampleEntry<Real> entry = load_constant(work.entries + slot);
    if (slot + threads < piece.end) {
      prefetch(work.entries + slot + threads);
      prefetch(work.values + slot + threads);
    }

    Real* const across = reinterpret_cast<Real*>(&staged);
    Real* const down = across + 4 * share + entry.row();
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

  /// Moves the second crew's sums to the first. Each addition to the grid rounds, so there should be few.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION static void join_crews(const Team& team, Scratch& scratch, Cells& sums) {
    static_assert(threads == 2 * window_threads && sizeof(Cells) * window_threads <= sizeof(Scratch));
    Real* const passed = reinterpret_cast<Real*>(&scratch) + team.team_rank() % window_threads;
    const bool second = team.team_rank() >= window_threads;
    FRINGEKIT_UNROLL
    for (int k = 0; k < share * share; ++k) {
      if (second) passed[k * window_threads] = sums.at[k / share][k % share];
    }
    team.team_barrier();
    FRINGEKIT_UNROLL
    for (int k = 0; k < share * share; ++k) {
      Real& sum = sums.at[k / share][k % share];
      sum = second ? 0 : sum + passed[k * window_threads];
    }
    team.team_barrier();
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void spread(const Team& team, Scratch& scratch, const Thread& thread,
                                          const TilePiece piece) const {
    Cells sums{};
    for (int first = piece.begin; first < piece.end; first += threads) {
      const int slot = first + team.team_rank(), count = math::min(piece.end - first, int{window_threads});
      Staged& own = scratch.samples[team.team_rank()];
      const Complex<Real> value = slot < piece.end ? load_constant(work.values + slot) : Complex<Real>();
      const Real weight = stage(own, slot, piece);
      own.value[0] = weight * value.real();
      own.value[1] = weight * value.imag();
      team.team_barrier();

      // Short runs of sums keep a float's rounding small when many samples coincide.
      Cells run{};
      Products::spread(is_single<Real> ? run : sums, crew_samples(scratch, team.team_rank()), count, thread);
      if constexpr (is_single<Real>) {
        FRINGEKIT_UNROLL
        for (int k = 0; k < share * share; ++k) sums.at[k / share][k % share] += run.at[k / share][k % share];
      }
      team.team_barrier();
    }
    if constexpr (threads > window_threads) join_crews(team, scratch, sums);
    with_grid(thread, piece, sums, [](Real sum, Real& cell) {
      if (sum != 0) Kokkos::atomic_add(&cell, sum);
    });
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void interpolate(const Team& team, Scratch& scratch, const Thread& thread,
                                               const TilePiece piece) const {
    Cells cells;
    with_grid(thread, piece, cells, [](Real& copy, const Real& cell) { copy = cell; });
    for (int first = piece.begin; first < piece.end; first += threads) {
      const int slot = first + team.team_rank(), count = math::min(piece.end - first, int{window_threads});
      Staged& own = scratch.samples[team.team_rank()];
      const Complex<Real> before = slot < piece.end ? work.values[slot] : Complex<Real>();
      const Real weight = stage(own, slot, piece);
      team.team_barrier();
      const Complex<Real> sum =
          Products::interpolate(team, cells, crew_samples(scratch, team.team_rank()), count, thread);
      if (slot < piece.end) work.values[slot] = before + sum * weight;
    }
  }
};

template <WindowJob Job, class Products, class Real, class Exec>
void launch_windows_with(const Exec& exec, const PlaneWork<Real, Exec>& work, Index samples) {
  // The count of pieces stays on the device. Many more teams than run at once even out their lengths.
  const auto teams = static_cast<int>(std::min<Index>(ceil_div(samples, 4), exec.concurrency() / 8));
  TileWindows<Job, Real, Exec, Products> windows{work, teams, {}};
  std::copy_n(work.uv_table->by_tap, max_taps<Real> / 2, windows.first_taps);
  launch_early(Job == WindowJob::spread ? "fringekit::Gridder::spread" : "fringekit::Gridder::interpolate", exec, teams,
               windows);
}

template <WindowJob Job, class Real, class Exec>
void launch_windows(const Exec& exec, const PlaneWork<Real, Exec>& work, Index samples, bool tensor_cores) {
  const auto launch = [&](auto side) {
    constexpr int cells = decltype(side)::value;
    if constexpr (has_tensor_cores<Exec>) {
      if (tensor_cores) return launch_windows_with<Job, TensorWindowProducts<Real, cells>>(exec, work, samples);
    }
    launch_windows_with<Job, PlainWindowProducts<Real, cells>>(exec, work, samples);
  };
  constexpr int small = window_side(false, 1), large = window_side(false, max_taps<Real>);
  if (window_side(false, work.uv_taps) == small) {
    launch(std::integral_constant<int, small>{});
  } else {
    launch(std::integral_constant<int, large>{});
  }
}

}  // namespace fringekit::detail
