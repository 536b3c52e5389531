#pragma once

// A GPU's sampling. A column is one word of one channel's sample. A thread keeps a column and a few aims, and walks
// through sources. Its team has just enough columns to fill a line of the result, and many aims.
//
// Read on its own, a sample takes eight cells and their moduli, and waits on the first-level cache. But for one source
// a team's aims mostly land within a box of a few cells on a side. If the box has no more cells than the team has aims,
// the team blends the two planes of each cell into scratch, and a sample reads four of those. Both routes do the same
// arithmetic in the same order, so a sample's bits do not depend on its team.

#include <numeric>

#include "beam/cells.hpp"
#include "beam/cube_aims.hpp"
#include "core/teams.hpp"

namespace fringekit::detail {

template <class Cells, class Exec>
class SampleCubeOnDevice {
  using Real = typename Cells::Real;
  using Word = typename Cells::Word;
  using Moduli = Packed<Real, Cells::block>;

  /// A Hopper multiprocessor has scratch for four teams, which then do best with few threads. Other GPUs may have room
  /// for only two.
  static constexpr bool ample_scratch = launches_early<Exec>;
  static constexpr int own_aims = ample_scratch ? 4 : 1;
  static constexpr int least_aims = 4;  // Of a team.
  static constexpr int most_aims = 64;
  /// Neighbouring threads take this many columns or sources, each with its own banks of the scratch.
  static constexpr int slots = 8;
  static constexpr int most_sources = 128;
  /// Moduli take half of the banks, so two rows of threads read them at once. With a copy each they never clash.
  static constexpr int copies = ample_scratch ? 2 : 1;
  static constexpr int teams_in_a_band = 8;
  static constexpr int no_source = -1;

  struct alignas(16) Direction {
    double l;
    double m;
  };

  /// The cells that a team reads for one source.
  struct alignas(16) Box {
    int first_cell;  ///< Within a plane.
    int origin;      ///< Its first row times its width, plus its first column.
    int width;
    int cells;  ///< 0 if it has too many or reaches the cube's edge, or `no_source`.
  };

  /// The least and greatest positions on each axis, by their high 32 bits. Those have the order of the positions from 0
  /// up, and hold their whole parts.
  struct Bounds {
    int least[2];
    int most[2];
  };

  struct alignas(16) Projections {
    CubeProjection axes[2];
  };

  struct Planes {
    Word lower;
    Word upper;
  };

  /// A cell at the thread's frequency, or a weighted sum of such.
  struct Blend {
    Word values;
    Moduli moduli;
  };

  struct Thread {
    Projections aims[own_aims];
    Real plane_weights[2];
    const Word* plane;       ///< Its word of the lower plane's first cell.
    Complex<Real>* samples;  ///< Of its first aim, for the team's first source.
    int column;              ///< Within the team, as are its row of aims and its first source.
    int row;
    int source;
    int written_aims;  ///< A thread past the last column or aim repeats that one, and does not write it.
  };

  struct Outcome {
    bool all_boxed = true;
    bool all_stand = true;
  };

  /// One cell of each slot's box.
  struct Blends {
    Word values[slots];
    Moduli moduli[copies][slots];
  };

 public:
  static constexpr int threads = slots * most_aims / own_aims;
  static constexpr int resident = ample_scratch ? 4 : 2;

  struct Scratch {
    Direction directions[most_sources];
    /// A source's box replaces its bounds. Those past the last source say so.
    union {
      Bounds bounds;
      Box box;
    } sources[most_sources + slots * most_aims / least_aims];
    union {
      Projections aims[slots * most_aims];
      Blends blends[2 * most_aims];  ///< One half is filled while the other is read.
    };
    int any_box;
  };

  static void launch(const char* label, const Exec& exec, const Cells& cells, const CubeAims& aims,
                     Complex<Real>* samples) {
    const SampleCubeOnDevice kernel(cells, aims, samples, exec.concurrency() / (slots * most_aims));
    launch_early(label, exec, static_cast<int>(kernel.grid_.size()), kernel);
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    await_previous_kernel();
    const Index3 at = block_of(team.league_rank());
    if (at.x * width_ >= columns_) return;
    const Thread thread = thread_of(at, team.team_rank());
    find_boxes(team, scratch, thread, at.z * depth_);
    const Outcome outcome = scratch.any_box != 0 ? sample_boxes(team, scratch, thread) : Outcome{false, true};
    if (outcome.all_boxed && outcome.all_stand) return;
    // The thread is worked out again, or the registers that this route needs would make the other spill some.
    sample_cube(scratch, thread_of(at, team.team_rank()), outcome.all_stand);
  }

 private:
  SampleCubeOnDevice(const Cells& cells, const CubeAims& aims, Complex<Real>* samples, Index wanted_teams)
      : cells_(cells),
        aims_(aims),
        samples_(samples),
        columns_(aims.channels * cells.groups),
        aim_stride_(columns_ * Cells::block),
        source_stride_(aims.count * aim_stride_),
        aligned_(reinterpret_cast<std::uintptr_t>(samples) % sizeof(Word) == 0) {
    // Threads that too few columns or aims leave over go to the other, and then to sources.
    Index3 block{1, least_aims, 1};
    widen(block.x, math::min<Index>(columns_, slots));
    widen(block.y, math::min<Index>(aims.count, most_aims));
    widen(block.x, math::min(columns_, slots * most_aims / block.y));
    width_ = static_cast<int>(block.x);
    rows_ = static_cast<int>(block.y) / own_aims;
    source_step_ = threads / (width_ * rows_);
    step_stride_ = source_step_ * source_stride_;
    columns_of_a_channel_ = static_cast<int>(std::gcd(block.x, cells.groups));

    const Index3 items{columns_, aims.count, aims.sources};
    block.z = most_sources;
    while (block.z > 8 * source_step_ && launch_grid(items, block).size() < wanted_teams) block.z /= 2;
    depth_ = static_cast<int>(block.z);
    const Index3 blocks = launch_grid(items, block).blocks;
    band_ = static_cast<int>(math::min<Index>(blocks.x, teams_in_a_band));
    grid_ = launch_grid({ceil_div(blocks.x, band_) * band_, blocks.y, blocks.z}, {});
  }

  /// Teams finish a band of channels before they start the next, so that its planes stay in the second-level cache.
  KOKKOS_FORCEINLINE_FUNCTION Index3 block_of(int team) const {
    const auto down = static_cast<int>(grid_.blocks.y), deep = static_cast<int>(grid_.blocks.z);
    return {team / band_ / down / deep * band_ + team % band_, team / band_ % down, team / band_ / down % deep};
  }

  KOKKOS_FORCEINLINE_FUNCTION Thread thread_of(const Index3& at, int rank) const {
    const int run = rank / slots / rows_ * slots + rank % slots;
    Thread thread{};
    thread.column = run % width_;
    thread.row = rank / slots % rows_;
    thread.source = run / width_;
    const Index wanted_column = at.x * width_ + thread.column, column = math::min(wanted_column, columns_ - 1);
    const Index first_aim = (at.y * rows_ + thread.row) * own_aims, last_aim = aims_.count - 1;
    FRINGEKIT_UNROLL
    for (int k = 0; k < own_aims; ++k) {
      const CubeAim<Real> aim = aims_.at<Real>(math::min(first_aim + k, last_aim), column / cells_.groups);
      thread.aims[k] = {{aim.axes[0], aim.axes[1]}};
      thread.plane_weights[0] = aim.plane_weights[0];
      thread.plane_weights[1] = aim.plane_weights[1];
      thread.plane = cells_.words + aim.lower_plane * cells_.plane_stride + column % cells_.groups;
      if (column == wanted_column && first_aim + k <= last_aim) ++thread.written_aims;
    }
    thread.samples = samples_ + at.z * depth_ * source_stride_ + math::min(first_aim, last_aim) * aim_stride_ +
                     column * Cells::block;
    return thread;
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void find_boxes(const Team& team, Scratch& scratch, const Thread& thread,
                                              Index first_source) const {
    const auto sources = static_cast<int>(math::min(Index{depth_}, aims_.sources - first_source));
    for (int source = team.team_rank(); source < depth_; source += threads) {
      const double* const lm = aims_.source_lm + (first_source + math::min(source, sources - 1)) * aims_.source_stride;
      scratch.directions[source] = {lm[0], lm[1]};
      scratch.sources[source].bounds = no_bounds();
    }
    FRINGEKIT_UNROLL
    for (int k = 0; k < own_aims; ++k) {
      if (thread.source == 0) scratch.aims[(k * rows_ + thread.row) * width_ + thread.column] = thread.aims[k];
    }
    if (team.team_rank() == 0) scratch.any_box = 0;
    team.team_barrier();
    bound_positions(scratch, team.team_rank());
    team.team_barrier();
    for (int source = team.team_rank(); source < depth_ + source_step_; source += threads) {
      const Box box = source < sources ? box_within(scratch.sources[source].bounds) : Box{0, 0, 0, no_source};
      scratch.sources[source].box = box;
      if (box.cells > 0) Kokkos::atomic_fetch_max(&scratch.any_box, 1);
    }
    team.team_barrier();
  }

  KOKKOS_FORCEINLINE_FUNCTION static Bounds no_bounds() { return {{INT32_MAX, INT32_MAX}, {INT32_MIN, INT32_MIN}}; }

  /// A thread takes a share of the aims for a few sources, so that each aim is loaded seldom.
  KOKKOS_FORCEINLINE_FUNCTION void bound_positions(Scratch& scratch, int rank) const {
    constexpr int own_sources = 4;
    const int stride = depth_ / own_sources, first = rank % stride, step = threads / stride * columns_of_a_channel_;
    Direction directions[own_sources];
    Bounds own[own_sources];
    FRINGEKIT_UNROLL
    for (int k = 0; k < own_sources; ++k) {
      directions[k] = scratch.directions[first + k * stride];
      own[k] = no_bounds();
    }
    FRINGEKIT_NO_UNROLL
    for (int index = rank / stride * columns_of_a_channel_; index < own_aims * rows_ * width_; index += step) {
      const Projections aim = scratch.aims[index];
      FRINGEKIT_UNROLL
      for (int k = 0; k < own_sources; ++k) {
        for (int axis = 0; axis < 2; ++axis) {
          const double position = aim.axes[axis].position(directions[k].l, directions[k].m);
          const auto high = static_cast<int>(bits_as<std::int64_t>(position) >> 32);
          own[k].least[axis] = math::min(own[k].least[axis], high);
          own[k].most[axis] = math::max(own[k].most[axis], high);
        }
      }
    }
    FRINGEKIT_UNROLL
    for (int k = 0; k < own_sources; ++k) {
      Bounds& bounds = scratch.sources[first + k * stride].bounds;
      for (int axis = 0; axis < 2; ++axis) {
        Kokkos::atomic_fetch_min(&bounds.least[axis], own[k].least[axis]);
        Kokkos::atomic_fetch_max(&bounds.most[axis], own[k].most[axis]);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Box box_within(const Bounds& bounds) const {
    const auto position = [](int high) { return bits_as<double>(std::int64_t{high} << 32); };
    int first[2], count[2];
    for (int axis = 0; axis < 2; ++axis) {
      if (bounds.least[axis] < 0 || !(position(bounds.most[axis]) < aims_.steps[axis])) return {};
      first[axis] = static_cast<int>(position(bounds.least[axis]));
      count[axis] = static_cast<int>(position(bounds.most[axis])) - first[axis] + 2;
    }
    if (count[0] * count[1] > own_aims * rows_ || !aligned_) return {};
    return {first[0] * cells_.row_length + first[1], first[0] * count[1] + first[1], count[1], count[0] * count[1]};
  }

  /// Takes the sources that have a box.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION Outcome sample_boxes(const Team& team, Scratch& scratch, const Thread& thread) const {
    const int slot = team.team_rank() % slots, copy = team.team_rank() / slots % copies;
    int first_blend = (team.team_rank() / slots - thread.row) * own_aims;
    Complex<Real>* target = thread.samples + thread.source * source_stride_;
    Outcome outcome;
    Box box{};
    FRINGEKIT_NO_UNROLL
    for (int source = thread.source - source_step_; source < depth_; source += source_step_) {
      // The next source's cells are on their way meanwhile: one to registers, and any more to the cache.
      const Box next = scratch.sources[source + source_step_].box;
      Planes ahead;
      const Word* from[own_aims];
      FRINGEKIT_UNROLL
      for (int k = 0; k < own_aims; ++k) {
        const int index = thread.row + k * rows_;
        if (index >= next.cells) break;
        from[k] = in_box(thread.plane, next, index);
        if (k == 0) {
          ahead = load(from[k]);
        } else {
          prefetch(from[k]);
          prefetch(from[k] + cells_.plane_stride);
        }
      }

      if (box.cells > 0) {
        outcome.all_stand &=
            sample_box(thread, scratch.directions[source], box, scratch.blends + first_blend, slot, copy, target);
      }
      if (source >= 0) target += step_stride_;

      first_blend ^= most_aims;
      FRINGEKIT_UNROLL
      for (int k = 0; k < own_aims; ++k) {
        const int index = thread.row + k * rows_;
        if (index >= next.cells) break;
        const Blend own = blend<false>(k == 0 ? ahead : load(from[k]), thread);
        Blends& cell = scratch.blends[first_blend + index];
        cell.values[slot] = own.values;
        for (int other = 0; other < copies; ++other) cell.moduli[copy ^ other][slot] = own.moduli;
      }
      box = next;
      outcome.all_boxed &= box.cells != 0;
      team.team_barrier();
    }
    return outcome;
  }

  /// Returns whether the results stand.
  KOKKOS_FORCEINLINE_FUNCTION bool sample_box(const Thread& thread, const Direction direction, const Box& box,
                                              const Blends* blends, int slot, int copy, Complex<Real>* target) const {
    bool stand = true;
    Blend sums[own_aims];
    FRINGEKIT_UNROLL
    for (int k = 0; k < own_aims; ++k) {
      const auto x = CubePlace<Real>::inside(thread.aims[k].axes[0].position(direction.l, direction.m));
      const auto y = CubePlace<Real>::inside(thread.aims[k].axes[1].position(direction.l, direction.m));
      const Blends* const corner = blends + (x.lower * box.width + y.lower - box.origin);
      sums[k] = sum_corners<false>(x, y, [&](int next_l, int next_m) FRINGEKIT_INLINED {
        const Blends& cell = corner[next_l * box.width + next_m];
        return Blend{cell.values[slot], cell.moduli[copy][slot]};
      });
      stand &= finish<false>(sums[k]);
    }
    FRINGEKIT_UNROLL
    for (int k = 0; k < own_aims; ++k) {
      if (k < thread.written_aims) *reinterpret_cast<Word*>(target + k * aim_stride_) = sums[k].values;
    }
    return stand;
  }

  /// Takes the sources that have no box, and the others again unless their results stand.
  KOKKOS_FORCEINLINE_FUNCTION void sample_cube(const Scratch& scratch, const Thread& thread, bool boxes_stand) const {
    if (thread.written_aims == 0) return;
    FRINGEKIT_NO_UNROLL
    for (int source = thread.source; scratch.sources[source].box.cells != no_source; source += source_step_) {
      if (boxes_stand && scratch.sources[source].box.cells > 0) continue;
      const Direction direction = scratch.directions[source];
      Blend sums[own_aims];
      FRINGEKIT_UNROLL
      for (int k = 0; k < own_aims; ++k) sums[k] = sum_from_cube<false>(thread, thread.aims[k], direction);
      FRINGEKIT_UNROLL
      for (int k = 0; k < own_aims; ++k) {
        if (k >= thread.written_aims) break;
        if (!finish<false>(sums[k])) {
          sums[k] = sum_from_cube<true>(thread, thread.aims[k], direction);
          finish<true>(sums[k]);
        }
        store(thread.samples + source * source_stride_ + k * aim_stride_, sums[k].values);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION Planes load(const Word* lower) const {
    return {load_constant(lower), load_constant(lower + cells_.plane_stride)};
  }

  KOKKOS_FORCEINLINE_FUNCTION const Word* in_box(const Word* plane, const Box& box, int index) const {
    // A quotient of such small numbers is exact in single precision, and far quicker.
    const auto row = static_cast<int>((static_cast<float>(index) + 0.5F) * reciprocal(static_cast<float>(box.width)));
    return plane + Index{box.first_cell + index + row * (cells_.row_length - box.width)} * cells_.cell_stride;
  }

  template <bool Careful>
  KOKKOS_FORCEINLINE_FUNCTION static Blend blend(const Planes& planes, const Thread& thread) {
    const auto mix = [&](Real lower, Real upper) {
      return multiply_add(thread.plane_weights[1], upper, thread.plane_weights[0] * lower);
    };
    const auto modulus = [](const Real* value) {
      return Careful ? Kokkos::hypot(value[0], value[1]) : quick_sqrt(padded_square(value[0], value[1]));
    };
    Blend result;
    for (int k = 0; k < 2 * Cells::block; ++k) result.values.at[k] = mix(planes.lower.at[k], planes.upper.at[k]);
    for (int k = 0; k < Cells::block; ++k) {
      result.moduli.at[k] = mix(modulus(planes.lower.at + 2 * k), modulus(planes.upper.at + 2 * k));
    }
    return result;
  }

  /// Sums `cell_at(next_l, next_m)` over the four cells round a position.
  template <bool Careful, class CellAt>
  KOKKOS_FORCEINLINE_FUNCTION static Blend sum_corners(const CubePlace<Real>& x, const CubePlace<Real>& y,
                                                       const CellAt& cell_at) {
    Blend sum{};
    const auto add_corner = [&](int corner) FRINGEKIT_INLINED {
      const int next_l = corner / 2, next_m = corner % 2;
      const Blend cell = cell_at(next_l, next_m);
      const Real weight =
          (next_l != 0 ? x.upper_weight : 1 - x.upper_weight) * (next_m != 0 ? y.upper_weight : 1 - y.upper_weight);
      const auto add = [&](Real& total, Real value) { total = multiply_add(weight, value, total); };
      for (int k = 0; k < 2 * Cells::block; ++k) add(sum.values.at[k], cell.values.at[k]);
      for (int k = 0; k < Cells::block; ++k) add(sum.moduli.at[k], cell.moduli.at[k]);
    };
    if constexpr (Careful) {
      FRINGEKIT_NO_UNROLL
      for (int corner = 0; corner < 4; ++corner) add_corner(corner);
    } else {
      repeat(std::make_integer_sequence<int, 4>{}, add_corner);
    }
    return sum;
  }

  template <bool Careful>
  KOKKOS_FORCEINLINE_FUNCTION Blend sum_from_cube(const Thread& thread, const Projections& aim,
                                                  const Direction& direction) const {
    const auto x = CubePlace<Real>::nearest(aim.axes[0].position(direction.l, direction.m), cells_.l_samples);
    const auto y = CubePlace<Real>::nearest(aim.axes[1].position(direction.l, direction.m), cells_.m_samples);
    return sum_corners<Careful>(x, y, [&](int next_l, int next_m) FRINGEKIT_INLINED {
      const int cell = (x.lower + next_l) * cells_.row_length + y.lower + next_m;
      return blend<Careful>(load(thread.plane + Index{cell} * cells_.cell_stride), thread);
    });
  }

  /// Returns whether the result stands.
  template <bool Careful>
  KOKKOS_FORCEINLINE_FUNCTION static bool finish(Blend& sum) {
    bool stands = true;
    for (int k = 0; k < Cells::block; ++k) {
      stands &= take_modulus<Careful>(sum.values.at[2 * k], sum.values.at[2 * k + 1], sum.moduli.at[k]) == 0;
    }
    return stands;
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(Complex<Real>* target, const Word& values) const {
    if (aligned_) {
      *reinterpret_cast<Word*>(target) = values;
    } else {
      for (int k = 0; k < Cells::block; ++k) target[k] = Complex<Real>(values.at[2 * k], values.at[2 * k + 1]);
    }
  }

  Cells cells_;
  CubeAims aims_;
  Complex<Real>* samples_;
  Index columns_;
  Index aim_stride_;  // In the samples.
  Index source_stride_;
  Index step_stride_;
  bool aligned_;  // Whether a word can be stored whole. The route through boxes takes that for granted.
  int width_;     // A team's columns, rows of threads, and sources.
  int rows_;
  int depth_;
  int source_step_;           // The sources that it takes at a time.
  int columns_of_a_channel_;  // Runs of this many share their positions.
  int band_;                  // In teams.
  LaunchGrid grid_;
};

}  // namespace fringekit::detail
