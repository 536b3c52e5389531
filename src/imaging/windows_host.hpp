#pragma once

// A CPU's kernels over tiles. A thread holds a tile's window on its stack, with real and imaginary parts apart, and a
// sample touches one vector of `Width` cells in each of its rows. Taps past the kernel's last are 0.

#include <atomic>

#include "imaging/sorted_samples.hpp"

namespace fringekit::detail {

template <class Real, int Width>
struct HostWindow {
  static constexpr int side = window_side(true, Width);

  alignas(64) Real parts[side][2][side + Width] = {};
};

template <class Real, int Width>
struct HostTaps {
  alignas(32) Real at[Width];

  HostTaps(const TapTable<Real>& table, Real offset) {
    FRINGEKIT_SIMD
    for (int tap = 0; tap < Width; ++tap) {
      at[tap] =
          horner<tap_terms<Real> - 1>(offset, [&](auto power) { return table.by_power[decltype(power)::value][tap]; });
    }
  }
};

template <int Width, class Real, class Exec>
void add_samples(const PlaneWork<Real, Exec>& work, int begin, int end, HostWindow<Real, Width>& window) {
  const TapTable<Real>& table = *work.uv_table;
  const int taps = work.uv_taps;
  for (int slot = begin; slot < end; ++slot) {
    const SampleEntry<Real> entry = work.entries[slot];
    const Complex<Real> value = work.values[slot] * work.share_of_plane(entry);
    const HostTaps<Real, Width> across(table, entry.offset_u), down(table, entry.offset_v);
    for (int tap = 0; tap < taps; ++tap) {
      auto& line = window.parts[entry.row() + tap];
      Real* const real = line[0] + entry.column();
      Real* const imag = line[1] + entry.column();
      const Real scaled_real = value.real() * down.at[tap], scaled_imag = value.imag() * down.at[tap];
      FRINGEKIT_SIMD
      for (int k = 0; k < Width; ++k) {
        real[k] = multiply_add(scaled_real, across.at[k], real[k]);
        imag[k] = multiply_add(scaled_imag, across.at[k], imag[k]);
      }
    }
  }
}

/// Calls `body(cell, column)` along one row of a window that starts at `left`.
template <int Side, class Real, class Exec, class Body>
void along_grid_row(const PlaneWork<Real, Exec>& work, int row, int left, const Body& body) {
  Complex<Real>* const line = &work.grid(row, 0);
  const int inside = std::min(Side, work.grid.extent_int(1) - left);
  for (int column = 0; column < inside; ++column) body(line[left + column], column);
  for (int column = inside; column < Side; ++column) body(line[column - inside], column);
}

template <int Width, class Real, class Exec>
void spread_piece(const PlaneWork<Real, Exec>& work, const TilePiece& piece, int* row_locks) {
  using Window = HostWindow<Real, Width>;
  // Short runs of sums keep a float's rounding small when many samples coincide.
  constexpr int run_length = is_single<Real> ? 64 : 4096;
  Window sums;
  add_samples(work, piece.begin, std::min(piece.begin + run_length, piece.end), sums);
  for (int first = piece.begin + run_length; first < piece.end; first += run_length) {
    Window run;
    add_samples(work, first, std::min(first + run_length, piece.end), run);
    for (int row = 0; row < Window::side; ++row) {
      for (int part = 0; part < 2; ++part) {
        FRINGEKIT_SIMD
        for (int k = 0; k < Window::side; ++k) sums.parts[row][part][k] += run.parts[row][part][k];
      }
    }
  }

  const int top = work.top(piece), left = work.left(piece);
  for (int row = 0; row < Window::side; ++row) {
    const int grid_row = work.wrapped(top + row, 0);
    const std::atomic_ref lock(row_locks[grid_row]);
    while (lock.exchange(1, std::memory_order_acquire) != 0) {
      while (lock.load(std::memory_order_relaxed) != 0) continue;
    }
    along_grid_row<Window::side>(work, grid_row, left, [&](Complex<Real>& cell, int column) {
      cell += Complex<Real>(sums.parts[row][0][column], sums.parts[row][1][column]);
    });
    lock.store(0, std::memory_order_release);
  }
}

template <int Width, class Real, class Exec>
void interpolate_piece(const PlaneWork<Real, Exec>& work, const TilePiece& piece) {
  using Window = HostWindow<Real, Width>;
  Window window;
  const int top = work.top(piece), left = work.left(piece), taps = work.uv_taps;
  for (int row = 0; row < Window::side; ++row) {
    along_grid_row<Window::side>(work, work.wrapped(top + row, 0), left, [&](const Complex<Real>& cell, int column) {
      window.parts[row][0][column] = cell.real();
      window.parts[row][1][column] = cell.imag();
    });
  }

  const TapTable<Real>& table = *work.uv_table;
  for (int slot = piece.begin; slot < piece.end; ++slot) {
    const SampleEntry<Real> entry = work.entries[slot];
    const HostTaps<Real, Width> across(table, entry.offset_u), down(table, entry.offset_v);
    alignas(32) Real real[Width] = {}, imag[Width] = {};
    for (int tap = 0; tap < taps; ++tap) {
      const auto& line = window.parts[entry.row() + tap];
      FRINGEKIT_SIMD
      for (int k = 0; k < Width; ++k) {
        real[k] = multiply_add(down.at[tap], line[0][entry.column() + k], real[k]);
        imag[k] = multiply_add(down.at[tap], line[1][entry.column() + k], imag[k]);
      }
    }
    Complex<Real> sum = 0;
    for (int k = 0; k < Width; ++k) sum += Complex<Real>(real[k], imag[k]) * across.at[k];
    work.values[slot] += sum * work.share_of_plane(entry);
  }
}

/// Calls `body(width, piece)` for every piece, with the narrowest vector that holds the taps.
template <class Real, class Exec, class Body>
void for_each_piece(const char* label, const Exec& exec, const PlaneWork<Real, Exec>& work, const Body& body) {
  exec.fence();
  const Kokkos::RangePolicy<Exec, Kokkos::Schedule<Kokkos::Dynamic>> pieces(exec, 0, work.sorted.tally().pieces,
                                                                            Kokkos::ChunkSize(4));
  Kokkos::parallel_for(label, pieces, [&](Index index) {
    if (work.uv_taps > 8) return body(std::integral_constant<int, max_taps<Real>>{}, work.sorted.pieces(index));
    body(std::integral_constant<int, 8>{}, work.sorted.pieces(index));
  });
}

template <class Real, class Exec>
void spread_on_host(const Exec& exec, const PlaneWork<Real, Exec>& work, int* row_locks) {
  for_each_piece("fringekit::Gridder::spread", exec, work,
                 [&](auto width, const TilePiece& piece) { spread_piece<width()>(work, piece, row_locks); });
}

template <class Real, class Exec>
void interpolate_on_host(const Exec& exec, const PlaneWork<Real, Exec>& work) {
  for_each_piece("fringekit::Gridder::interpolate", exec, work,
                 [&](auto width, const TilePiece& piece) { interpolate_piece<width()>(work, piece); });
}

}  // namespace fringekit::detail
