#pragma once

// The kernels over tiles. A worker takes a piece of a tile, sums its visibilities over the tile's window one patch at a
// time, and adds each patch to the grid. A GPU holds a patch in the registers of a wave, and a CPU on its stack.

#include "core/series.hpp"
#include "core/teams.hpp"
#include "imaging/w_tiling.hpp"

namespace fringekit::detail {

struct WPatch {
  int left;  ///< In the window.
  int top;
  int rows_left;  ///< From its top to the window's end.
  int grid_left;
  int grid_top;
};

/// What both kernels work on.
template <class Real, class Exec>
struct WConvolution {
  SortedTiles<Exec> sorted;
  Array<const WEntry<Real>*, Exec> entries;
  Array<const Tiling*, Exec> groups;
  Array<const Complex<Real>*, Exec> table;
  Grid<Real, Exec> grid;
  bool alone;  ///< Whether a single thread does all the work.

  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_each_patch(const TilePiece& piece, int width, int height,
                                                  const Body& body) const {
    int group = static_cast<int>(groups.extent(0)) - 1;
    while (groups(group).first_tile > piece.tile) --group;
    const Tiling tiling = groups(group);
    const int tile = piece.tile - tiling.first_tile;
    const int grid_left = tile % tiling.tiles_across * tiling.tile_columns;
    const int grid_top = tile / tiling.tiles_across * tiling.tile_rows;
    const int columns = tiling.tile_columns + 2 * tiling.support, rows = tiling.tile_rows + 2 * tiling.support;
    for (int top = 0; top < rows; top += height) {
      for (int left = 0; left < columns; left += width) {
        body(WPatch{left, top, rows - top, grid_left + left, grid_top + top});
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_to_grid(int row, int column, const Complex<Real>& sum) const {
    if ((sum.real() == 0 && sum.imag() == 0) || math::max(row, column) >= static_cast<int>(grid.extent(0))) return;
    if (is_host<Exec> && alone) {
      grid(row, column) += sum;
    } else {
      // Part by part, since an atomic of the whole number would be a retry loop or a lock.
      Kokkos::atomic_add(&grid(row, column).real(), sum.real());
      Kokkos::atomic_add(&grid(row, column).imag(), sum.imag());
    }
  }
};

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION void add_kernel_product(Complex<Real>& sum, const Complex<Real>& value,
                                                    const Complex<Real>& turned, const Complex<Real>& kernel) {
  sum.real() = multiply_add(turned.real(), kernel.imag(), multiply_add(value.real(), kernel.real(), sum.real()));
  sum.imag() = multiply_add(turned.imag(), kernel.imag(), multiply_add(value.imag(), kernel.real(), sum.imag()));
}

template <class Real, class Exec>
struct ConvolveOnHost {
  static constexpr int patch_side = 48;

  WConvolution<Real, Exec> work;

  KOKKOS_INLINE_FUNCTION void operator()(const typename Kokkos::TeamPolicy<Exec>::member_type& /*team*/) const {
    const int pieces = work.sorted.tally().pieces;
    for (int index = work.sorted.take_piece(); index < pieces; index = work.sorted.take_piece()) {
      const TilePiece piece = work.sorted.pieces(index);
      work.for_each_patch(piece, patch_side, patch_side, [&](const WPatch& patch) { add_patch(piece, patch); });
    }
  }

  KOKKOS_INLINE_FUNCTION void add_patch(const TilePiece& piece, const WPatch& patch) const {
    Complex<Real> sums[patch_side][patch_side] = {};
    for (int slot = piece.begin; slot < piece.end; ++slot) {
      const WEntry<Real> entry = work.entries(slot);
      const Complex<Real> turned = entry.turned();
      const int left = entry.column() - patch.left, top = entry.row() - patch.top;
      const int first_k = math::max(0, -left), count = math::min(entry.width(), patch_side - left) - first_k;
      if (count <= 0) continue;
      for (int j = math::max(0, -top); j < math::min(entry.width(), patch_side - top); ++j) {
        const Complex<Real>* const kernel =
            work.table.data() + entry.first_value + (j * entry.row_step() + first_k * entry.column_step());
        Complex<Real>* const cells = &sums[top + j][left + first_k];
        if (entry.column_step() > 0) {
          for (int k = 0; k < count; ++k) add_kernel_product(cells[k], entry.value, turned, kernel[k]);
        } else {
          for (int k = 0; k < count; ++k) add_kernel_product(cells[k], entry.value, turned, kernel[-k]);
        }
      }
    }
    for (int row = 0; row < patch_side; ++row) {
      for (int column = 0; column < patch_side; ++column) {
        work.add_to_grid(patch.grid_top + row, patch.grid_left + column, sums[row][column]);
      }
    }
  }
};

/// Issuing instructions sets the pace. So each thread unpacks one visibility into scratch, and then all of them go
/// through those, each adding to a run of cells in one column of the patch.
template <class Real, class Exec>
struct ConvolveOnDevice {
  static constexpr int threads = wave_lanes<Exec>;
  static constexpr int resident = is_single<Real> ? 32 : 20;
  static constexpr int patch_rows = 4 * patch_row_step;
  static constexpr int threads_down = threads / patch_columns;
  static_assert(patch_row_step % threads_down == 0);

  /// A visibility as one patch sees it.
  struct alignas(16) Unpacked {
    Complex<Real> value;
    Complex<Real> turned;
    std::uint32_t origin;  ///< In the table, for the patch's first cell. Only places that are not read wrap round.
    int row_step;
    std::uint32_t rows;  ///< A bit for each that its footprint covers.
    std::uint16_t columns;
    std::int16_t column_step;
  };

  /// A kernel value as it is loaded. If it were a double that might stay 0, nvcc would copy it to other registers.
  using Bits = Packed<int, sizeof(Complex<Real>) / sizeof(int)>;

  struct Scratch {
    Unpacked visibilities[threads];
    int piece;
    /// Read from here it stays in registers. As an argument it is fetched again for every cell.
    const Bits* table;
  };

  WConvolution<Real, Exec> work;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    await_previous_kernel();
    if (team.team_rank() == 0) scratch.table = reinterpret_cast<const Bits*>(work.table.data());
    while (true) {
      if (team.team_rank() == 0) scratch.piece = work.sorted.take_piece();
      team.team_barrier();
      const int index = scratch.piece;
      team.team_barrier();
      if (index >= work.sorted.tally().pieces) return;
      const TilePiece piece = work.sorted.pieces(index);
      work.for_each_patch(piece, patch_columns, patch_rows, [&](const WPatch& patch) FRINGEKIT_INLINED {
        add_patch<patch_row_step>(team, scratch, piece, patch);
      });
    }
  }

  /// The bits from `first` on, `count` of them, that lie below bit 31.
  KOKKOS_FORCEINLINE_FUNCTION static std::uint32_t bit_run(int first, int count) {
    const auto bit = [](int place) { return std::uint32_t{1} << math::min(math::max(place, 0), 31); };
    return bit(first + count) - bit(first);
  }

  KOKKOS_FORCEINLINE_FUNCTION static Unpacked unpack(const WEntry<Real>& entry, const WPatch& patch) {
    const int left = entry.column() - patch.left, top = entry.row() - patch.top;
    return {entry.value,
            entry.turned(),
            static_cast<std::uint32_t>(entry.first_value - top * entry.row_step() - left * entry.column_step()),
            entry.row_step(),
            bit_run(top, entry.width()),
            static_cast<std::uint16_t>(bit_run(left, entry.width())),
            static_cast<std::int16_t>(entry.column_step())};
  }

  /// Takes the fewest rows, from `Height` up, that cover the patch.
  template <int Height, class Team>
  KOKKOS_FORCEINLINE_FUNCTION void add_patch(const Team& team, Scratch& scratch, const TilePiece& piece,
                                             const WPatch& patch) const {
    if constexpr (Height < patch_rows) {
      if (patch.rows_left > Height) return add_patch<Height + patch_row_step>(team, scratch, piece, patch);
    }
    constexpr int cells = Height / threads_down;
    const int rank = team.team_rank(), column = rank % patch_columns, row = rank / patch_columns * cells;
    const Bits* const table = scratch.table;
    Complex<Real> sums[cells] = {};
    for (int first = piece.begin; first < piece.end; first += threads) {
      const int count = math::min(piece.end - first, int{threads});
      if (rank < count) scratch.visibilities[rank] = unpack(load_constant(&work.entries(first + rank)), patch);
      team.team_barrier();
      FRINGEKIT_NO_UNROLL
      for (int k = 0; k < count; ++k) add_visibility(sums, scratch.visibilities[k], table, row, column);
      team.team_barrier();
    }
    FRINGEKIT_UNROLL
    for (int cell = 0; cell < cells; ++cell) {
      work.add_to_grid(patch.grid_top + row + cell, patch.grid_left + column, sums[cell]);
    }
  }

  template <int Cells>
  KOKKOS_FORCEINLINE_FUNCTION static void add_visibility(Complex<Real> (&sums)[Cells], const Unpacked visibility,
                                                         const Bits* table, int row, int column) {
    const std::uint32_t covered = (visibility.columns >> column & 1) != 0 ? visibility.rows >> row : 0;
    const std::uint32_t first = visibility.origin + row * visibility.row_step + column * visibility.column_step;
    // All loads go out before the first is needed.
    Bits kernel[Cells] = {};
    FRINGEKIT_UNROLL
    for (int cell = 0; cell < Cells; ++cell) {
      if ((covered >> cell & 1) != 0) kernel[cell] = load_constant(table + (first + cell * visibility.row_step));
    }
    FRINGEKIT_UNROLL
    for (int cell = 0; cell < Cells; ++cell) {
      add_kernel_product(sums[cell], visibility.value, visibility.turned, bits_as<Complex<Real>>(kernel[cell]));
    }
  }
};

}  // namespace fringekit::detail
