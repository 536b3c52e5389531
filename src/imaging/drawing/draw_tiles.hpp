#pragma once

// The kernels that draw sorted points. Each tile of the image gathers the points that reach it, in their sorted order.
// So no two workers add to one pixel, and the order of every sum is fixed.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/teams.hpp"
#include "fringekit/core/launch.hpp"
#include "imaging/drawing/drawing_kernel.hpp"

namespace fringekit::detail {

/// Points are sorted by the square of this many pixels in which their first tap lies.
inline constexpr int bin_side = 16;

/// The most images that one launch draws. They share the work of the taps.
inline constexpr int images_per_launch = 4;

template <class Real>
struct alignas(16) SortedPoint {
  Real offset[2];          ///< From its nearest pixel, down and across. They are never 0.
  std::uint16_t pixel[2];  ///< The nearest.
  std::int32_t item;

  KOKKOS_FORCEINLINE_FUNCTION int first_tap(int axis, int taps) const {
    return pixel[axis] - taps / 2 + (offset[axis] > 0 ? 1 : 0);
  }
};

template <class Real>
struct DrawingWork {
  DrawingKernel<Real> kernel;
  int taps;
  int rows;
  int columns;
  const SortedPoint<Real>* points;
  const int* starts;  ///< Each bin's first point, and then the end of the last.
  const Real* flux;   ///< (item, image), from the first of these images.
  Index flux_stride;
  int image_count;
  Real* images;

  KOKKOS_FORCEINLINE_FUNCTION int bins_across() const { return (columns - 1) / bin_side + 1; }

  /// The first bin along an axis whose points can reach `pixel`, which starts a bin.
  KOKKOS_FORCEINLINE_FUNCTION int first_bin(int pixel) const { return math::max(pixel - taps, 0) / bin_side; }

  KOKKOS_FORCEINLINE_FUNCTION Real& pixel(int image, int row, int column) const {
    return images[(Index{image} * rows + row) * columns + column];
  }
};

/// On a GPU a team draws one bin's pixels, and a thread holds four rows of one column. The threads take turns at two
/// jobs: each works out the taps of one point along one axis, and then all multiply those out.
template <class Real, int Images>
struct DrawOnDevice {
  static constexpr int batch = 32, threads = 2 * batch, resident = is_single<Real> ? 12 : 8;
  static constexpr int own_rows = bin_side * bin_side / threads, groups = bin_side / own_rows;
  using Rows = Packed<Real, own_rows>;

  struct Scratch {
    Rows taps[2][batch][groups + 1];  ///< The spare group spreads the stores over the memory's banks.
    Packed<Real, Images> flux[batch];
  };

  DrawingWork<Real> work;

  KOKKOS_FORCEINLINE_FUNCTION void stage(Scratch& scratch, int axis, int slot, int index, int corner) const {
    const SortedPoint<Real> point = load_constant(work.points + index);
    const Real offset = axis == 0 ? point.offset[0] : point.offset[1], sine = work.kernel.shared_sine(offset);
    const int first_step = corner - (axis == 0 ? point.pixel[0] : point.pixel[1]);
    if (axis == 0) {
      Packed<Real, Images> flux;
      FRINGEKIT_UNROLL
      for (int k = 0; k < Images; ++k) {
        flux.at[k] = k < work.image_count ? load_constant(work.flux + point.item * work.flux_stride + k) : 0;
      }
      scratch.flux[slot] = flux;
    }
    FRINGEKIT_NO_UNROLL
    for (int group = 0; group < groups; ++group) {
      Rows taps;
      FRINGEKIT_UNROLL
      for (int k = 0; k < own_rows; ++k) taps.at[k] = work.kernel.tap(first_step + group * own_rows + k, offset, sine);
      scratch.taps[axis][slot][group] = taps;
    }
  }

  /// Short runs in single precision keep the rounding small, however many points share a pixel.
  KOKKOS_FORCEINLINE_FUNCTION static void multiply_out(const Scratch& scratch, int count, int group, int column,
                                                       double (&sums)[Images * own_rows]) {
    Real run[Images * own_rows] = {};
    FRINGEKIT_UNROLL_BY_8
    for (int slot = 0; slot < count; ++slot) {
      const Rows down = scratch.taps[0][slot][group];
      const Real across = scratch.taps[1][slot][column / own_rows].at[column % own_rows];
      const Packed<Real, Images> flux = scratch.flux[slot];
      FRINGEKIT_UNROLL
      for (int k = 0; k < Images * own_rows; ++k) {
        run[k] = multiply_add(down.at[k % own_rows], across * flux.at[k / own_rows], run[k]);
      }
    }
    FRINGEKIT_UNROLL
    for (int k = 0; k < Images * own_rows; ++k) sums[k] += run[k];
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    const int rank = team.team_rank(), axis = rank / batch, group = rank / bin_side, column = rank % bin_side;
    const int top = team.league_rank() / work.bins_across() * bin_side;
    const int left = team.league_rank() % work.bins_across() * bin_side;
    double sums[Images * own_rows] = {};
    bool has_points = false;
    for (int bin_row = work.first_bin(top); bin_row <= top / bin_side; ++bin_row) {
      const int* const starts = work.starts + bin_row * work.bins_across();
      const int end = starts[left / bin_side + 1];
      for (int first = starts[work.first_bin(left)]; first < end; first += batch) {
        const int slot = rank % batch;
        if (first + slot < end) stage(scratch, axis, slot, first + slot, axis == 0 ? top : left);
        team.team_barrier();
        multiply_out(scratch, math::min(end - first, int{batch}), group, column, sums);
        team.team_barrier();
        has_points = true;
      }
    }
    if (!has_points || left + column >= work.columns) return;
    FRINGEKIT_UNROLL
    for (int k = 0; k < Images * own_rows; ++k) {
      const int image = k / own_rows, row = top + group * own_rows + k % own_rows;
      if (image >= work.image_count || row >= work.rows) continue;
      Real& pixel = work.pixel(image, row, left + column);
      pixel = static_cast<Real>(pixel + sums[k]);
    }
  }
};

/// On a CPU a thread holds a larger tile on its stack, with margins so that no row of taps is cut short. It sums in
/// double, since it has no short runs.
template <class Real, int Taps>
struct DrawOnHost {
  static constexpr int least_height = 2 * bin_side, width = 6 * bin_side, pitch = width + 2 * Taps;
  using Sums = double[images_per_launch * least_height][pitch];

  DrawingWork<Real> work;
  /// A point that reaches two tiles has its taps worked out twice, so fewer images take taller tiles if enough remain.
  int height = least_height * (work.rows < 1024 ? 1 : images_per_launch / work.image_count);

  Index tiles_across() const { return ceil_div(work.columns, width); }
  Index tiles() const { return tiles_across() * ceil_div(work.rows, height); }

  static constexpr int batch = 8;
  using Weights = Real[batch * 2 * Taps];  ///< (point, axis, tap).

  /// Each step is a loop of its own over several points, since one point's long chain would leave a core mostly idle.
  void find_taps(const SortedPoint<Real>* points, int count, Weights& weights) const {
    const DrawingKernel<Real> kernel = work.kernel;
    alignas(64) Real offsets[2 * batch] = {}, sines[2 * batch];
    alignas(64) Weights exponents;
    for (int line = 0; line < 2 * count; ++line) offsets[line] = points[line / 2].offset[line % 2];
    FRINGEKIT_SIMD
    for (int line = 0; line < 2 * batch; ++line) sines[line] = kernel.shared_sine(offsets[line]);
    for (int line = 0; line < 2 * count; ++line) {
      const int first_step = points[line / 2].first_tap(line % 2, Taps) - points[line / 2].pixel[line % 2];
      FRINGEKIT_SIMD
      for (int k = 0; k < Taps; ++k) {
        const auto [scale, exponent] = kernel.factors(first_step + k, offsets[line], sines[line]);
        weights[line * Taps + k] = scale;
        exponents[line * Taps + k] = exponent;
      }
    }
    FRINGEKIT_SIMD
    for (int k = 0; k < 2 * count * Taps; ++k) weights[k] *= halvings(exponents[k]);
  }

  void add_point(const SortedPoint<Real>& point, const Real* weights, int top, int left, Sums& sums) const {
    alignas(64) double across[Taps];
    FRINGEKIT_SIMD
    for (int k = 0; k < Taps; ++k) across[k] = weights[Taps + k];
    const int first_row = point.first_tap(0, Taps) - top, first_column = point.first_tap(1, Taps) - left + Taps;
    for (int image = 0; image < work.image_count; ++image) {
      const double flux = work.flux[point.item * work.flux_stride + image];
      for (int row = std::max(first_row, 0); row < std::min(first_row + Taps, height); ++row) {
        double* const line = sums[image * height + row] + first_column;
        const double share = flux * weights[row - first_row];
        FRINGEKIT_SIMD
        for (int k = 0; k < Taps; ++k) line[k] = multiply_add(share, across[k], line[k]);
      }
    }
  }

  [[gnu::flatten]] void operator()(Index tile) const {
    const auto top = static_cast<int>(tile / tiles_across()) * height;
    const auto left = static_cast<int>(tile % tiles_across()) * width;
    const int bottom = std::min(top + height, work.rows), right = std::min(left + width, work.columns);
    alignas(64) Sums sums;
    bool has_points = false;
    for (int bin_row = work.first_bin(top); bin_row <= (bottom - 1) / bin_side; ++bin_row) {
      const int* const starts = work.starts + Index{bin_row} * work.bins_across();
      const int first = starts[work.first_bin(left)], end = starts[(right - 1) / bin_side + 1];
      if (first < end && !std::exchange(has_points, true))
        std::memset(sums, 0, sizeof(sums[0]) * work.image_count * height);
      for (int index = first; index < end; index += batch) {
        const SortedPoint<Real>* const points = work.points + index;
        const int count = std::min(end - index, int{batch});
        for (int k = 0; k < count; ++k) __builtin_prefetch(work.flux + points[k].item * work.flux_stride);
        alignas(64) Weights weights;
        find_taps(points, count, weights);
        for (int k = 0; k < count; ++k) add_point(points[k], weights + 2 * Taps * k, top, left, sums);
      }
    }
    for (int image = 0; has_points && image < work.image_count; ++image) {
      for (int row = top; row < bottom; ++row) {
        Real* const line = &work.pixel(image, row, left);
        const double* const drawn = sums[image * height + row - top] + Taps;
        FRINGEKIT_SIMD
        for (int k = 0; k < right - left; ++k) line[k] = static_cast<Real>(line[k] + drawn[k]);
      }
    }
  }
};

template <int Taps, class Real, class Exec>
void draw_on_host(const char* label, const Exec& exec, const DrawingWork<Real>& work) {
  const DrawOnHost<Real, Taps> draw{work};
  Kokkos::parallel_for(
      label, Kokkos::RangePolicy<Exec, Kokkos::Schedule<Kokkos::Dynamic>>(exec, 0, draw.tiles(), Kokkos::ChunkSize(1)),
      draw);
}

template <class Real, class Exec>
void draw_tiles(const Exec& exec, const DrawingWork<Real>& work) {
  const char* const label = "fringekit::Drawer::draw";
  if constexpr (is_host<Exec>) {
    if (work.taps == 16) return draw_on_host<16>(label, exec, work);
    work.taps == 32 ? draw_on_host<32>(label, exec, work) : draw_on_host<48>(label, exec, work);
  } else {
    const auto bins = static_cast<int>(work.bins_across() * ceil_div(work.rows, bin_side));
    if (work.image_count == 1) return launch_teams(label, exec, bins, DrawOnDevice<Real, 1>{work});
    launch_teams(label, exec, bins, DrawOnDevice<Real, images_per_launch>{work});
  }
}

}  // namespace fringekit::detail
