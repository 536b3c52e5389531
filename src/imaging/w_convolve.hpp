#pragma once

// The kernel over tiles. A worker takes a piece of a tile, sums its visibilities over the tile's window one patch at a
// time, and adds each patch to the grid. A GPU holds a patch in the registers of a thread's vector lanes, and a CPU on
// its stack.

#include "core/device.hpp"
#include "imaging/w_tiling.hpp"

namespace fringekit::detail {

/// How far ahead entries are prefetched.
inline constexpr int spare_entries = 8;

template <class Real, class Exec>
struct ConvolveTiles {
  using Team = typename Kokkos::TeamPolicy<Exec>::member_type;

  static constexpr int lanes = std::max(wave_lanes<Exec>, patch_columns);
  static constexpr int lane_rows = lanes / patch_columns;
  static_assert(patch_row_step % lane_rows == 0);
  static constexpr int patch_width = is_host<Exec> ? 48 : patch_columns;
  static constexpr int patch_height = is_host<Exec> ? 48 : 4 * patch_row_step;

  struct Patch {
    int left;  ///< In the window.
    int top;
    int grid_left;
    int grid_top;
  };

  SortedTiles<Exec> sorted;
  Array<const WEntry<Real>*, Exec> entries;  ///< With `spare_entries` more at the end.
  Array<const Tiling*, Exec> groups;
  Array<const Complex<Real>*, Exec> table;
  Grid<Real, Exec> grid;
  bool alone;  ///< Whether a single thread does all the work.

  KOKKOS_INLINE_FUNCTION void operator()(const Team& team) const {
    sorted.take_pieces(team, [&](const TilePiece piece) {
      int group = static_cast<int>(groups.extent(0)) - 1;
      while (groups(group).first_tile > piece.tile) --group;
      const Tiling tiling = groups(group);
      const int tile = piece.tile - tiling.first_tile;
      const int grid_left = tile % tiling.tiles_across * tiling.tile_columns;
      const int grid_top = tile / tiling.tiles_across * tiling.tile_rows;
      const int columns = tiling.tile_columns + 2 * tiling.support, rows = tiling.tile_rows + 2 * tiling.support;
      for (int top = 0; top < rows; top += patch_height) {
        for (int left = 0; left < columns; left += patch_width) {
          add_patch(team, piece, {left, top, grid_left + left, grid_top + top}, rows - top);
        }
      }
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_patch(const Team& team, const TilePiece& piece, const Patch& patch,
                                             [[maybe_unused]] int rows_left) const {
    if constexpr (is_host<Exec>) {
      sum_on_stack(piece, patch);
    } else {
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, int{lanes}), [&](int lane) {
        if (rows_left <= patch_row_step) {
          sum_in_registers<patch_row_step / lane_rows>(piece, patch, lane);
        } else if (rows_left <= 2 * patch_row_step) {
          sum_in_registers<2 * patch_row_step / lane_rows>(piece, patch, lane);
        } else if (rows_left <= 3 * patch_row_step) {
          sum_in_registers<3 * patch_row_step / lane_rows>(piece, patch, lane);
        } else {
          sum_in_registers<4 * patch_row_step / lane_rows>(piece, patch, lane);
        }
      });
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static void add_product(Complex<Real>& sum, const Complex<Real>& value,
                                                      const Complex<Real>& turned, const Complex<Real>& kernel) {
    sum.real() = multiply_add(turned.real(), kernel.imag(), multiply_add(value.real(), kernel.real(), sum.real()));
    sum.imag() = multiply_add(turned.imag(), kernel.imag(), multiply_add(value.imag(), kernel.real(), sum.imag()));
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

  /// A lane owns `Cells` cells of one column, `lane_rows` apart.
  template <int Cells>
  KOKKOS_FORCEINLINE_FUNCTION void sum_in_registers(const TilePiece& piece, const Patch& patch, int lane) const {
    const int column = lane % patch_columns, row = lane / patch_columns;
    Complex<Real> sums[Cells] = {};
    FRINGEKIT_NO_UNROLL
    for (int slot = piece.begin; slot < piece.end; ++slot) {
      const WEntry<Real> entry = load_constant(&entries(slot));
      prefetch(&entries(slot) + spare_entries);
      const int k = patch.left + column - entry.column(), j = patch.top + row - entry.row();
      const auto width = static_cast<unsigned>(entry.width());
      const unsigned height = static_cast<unsigned>(k) < width ? width : 0;
      // 32-bit places take a third of the instructions of 64-bit ones. Only those that are not read wrap round.
      const auto row_step = static_cast<std::uint32_t>(entry.row_step());
      const std::uint32_t first = entry.first_value + j * row_step + k * entry.column_step();

      // All loads go out before the first is needed.
      Complex<Real> kernel[Cells] = {};
      FRINGEKIT_UNROLL
      for (int cell = 0; cell < Cells; ++cell) {
        if (static_cast<unsigned>(j + cell * lane_rows) < height) {
          kernel[cell] = load_constant(table.data() + (first + row_step * (cell * lane_rows)));
        }
      }
      const Complex<Real> turned = entry.turned();
      FRINGEKIT_UNROLL
      for (int cell = 0; cell < Cells; ++cell) add_product(sums[cell], entry.value, turned, kernel[cell]);
    }
    FRINGEKIT_UNROLL
    for (int cell = 0; cell < Cells; ++cell) {
      add_to_grid(patch.grid_top + row + cell * lane_rows, patch.grid_left + column, sums[cell]);
    }
  }

  KOKKOS_INLINE_FUNCTION void sum_on_stack(const TilePiece& piece, const Patch& patch) const {
    Complex<Real> sums[patch_height][patch_width] = {};
    for (int slot = piece.begin; slot < piece.end; ++slot) {
      const WEntry<Real> entry = entries(slot);
      const Complex<Real> turned = entry.turned();
      const int left = entry.column() - patch.left, top = entry.row() - patch.top;
      const int first_k = math::max(0, -left), count = math::min(entry.width(), patch_width - left) - first_k;
      if (count <= 0) continue;
      for (int j = math::max(0, -top); j < math::min(entry.width(), patch_height - top); ++j) {
        const Complex<Real>* const kernel =
            table.data() + entry.first_value + (j * entry.row_step() + first_k * entry.column_step());
        Complex<Real>* const cells = &sums[top + j][left + first_k];
        if (entry.column_step() > 0) {
          for (int k = 0; k < count; ++k) add_product(cells[k], entry.value, turned, kernel[k]);
        } else {
          for (int k = 0; k < count; ++k) add_product(cells[k], entry.value, turned, kernel[-k]);
        }
      }
    }
    for (int row = 0; row < patch_height; ++row) {
      for (int column = 0; column < patch_width; ++column) {
        add_to_grid(patch.grid_top + row, patch.grid_left + column, sums[row][column]);
      }
    }
  }
};

}  // namespace fringekit::detail
