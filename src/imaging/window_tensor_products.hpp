#pragma once

// The products of window_products.hpp on the matrix units. A thread then reads an eighth or a quarter of the samples
// from scratch, where it would otherwise read them all. As in core/mma.hpp, a thread's rank is 4g + t.

#include "core/mma.hpp"
#include "imaging/window_products.hpp"

namespace fringekit::detail {

template <class Real, int Side>
struct TensorWindowProducts;

#ifdef FRINGEKIT_TENSOR_CORES

template <class Real, int Side>
struct TensorWindowProducts {
  using Cells = WindowCells<Real, Side>;
  using Staged = StagedSample<Real, Side>;
  static constexpr int share = Cells::share;
  static constexpr int half = share / 2;

  FRINGEKIT_MMA_FUNCTION static WindowThread thread_of(WindowJob job, int rank) {
    const int part = rank / 4 % 2;
    return job == WindowJob::spread ? WindowThread{part, rank / 8, rank % 4} : WindowThread{part, rank % 4, rank / 8};
  }

  /// The sum runs over 8 samples. A's rows are the parts of the window's columns, and B's columns are its rows.
  FRINGEKIT_MMA_FUNCTION static void spread(Cells& sums, const Staged* samples, int count, const WindowThread& thread) {
    const int g = 2 * thread.first_column + thread.part, t = thread.row_group;
    FRINGEKIT_NO_UNROLL
    for (int done = 0; done < count; done += 8) {
      Real across[share][2], down[half][2];
      FRINGEKIT_UNROLL
      for (int k = 0; k < 2; ++k) {
        const Staged& sample = samples[done + 2 * t + k];
        const auto taps = sample.across[thread.first_column];
        for (int column = 0; column < share; ++column) across[column][k] = sample.value[thread.part] * taps.at[column];
        for (int row = 0; row < half; ++row) down[row][k] = reinterpret_cast<const Real*>(sample.down)[g * half + row];
      }
      FRINGEKIT_UNROLL
      for (int block = 0; block < half * half; ++block) {
        const int row = block % half, column = block / half * 2;
        const auto cell = [&](int k) -> Real& { return sums.at[k % 2 * half + row][column + k / 2]; };
        Real sum[4] = {cell(0), cell(1), cell(2), cell(3)};
        add_precise_mma(sum, across[column], across[column + 1], down[row]);
        for (int k = 0; k < 4; ++k) cell(k) = sum[k];
      }
    }
  }

  /// The sum runs over the window's columns. A's rows are samples, and B's columns are the parts of the window's rows.
  /// That leaves each of four neighbouring threads a quarter of the rows of their four samples.
  template <class Team>
  FRINGEKIT_MMA_FUNCTION static Complex<Real> interpolate(const Team& team, const Cells& cells, const Staged* samples,
                                                          int /*count*/, const WindowThread& thread) {
    const int t = thread.first_column;
    Complex<Real> halves[2];
    FRINGEKIT_NO_UNROLL
    for (int pair = 0; pair < 2; ++pair) {
      const Staged* const two = samples + team.team_rank() - t + 2 * pair;
      const auto upper = two[0].across[t], lower = two[1].across[t];
      Complex<Real> sums[2];
      FRINGEKIT_UNROLL
      for (int row = 0; row < share; ++row) {
        Real line[4] = {};
        FRINGEKIT_UNROLL
        for (int k = 0; k < share; k += 2) {
          add_precise_mma<Real>(line, {upper.at[k], upper.at[k + 1]}, {lower.at[k], lower.at[k + 1]},
                                {cells.at[row][k], cells.at[row][k + 1]});
        }
        for (int k = 0; k < 2; ++k) sums[k] += Complex<Real>(line[2 * k], line[2 * k + 1]) * two[k].down[t].at[row];
      }
      halves[0] = halves[1];
      halves[1] = add_across(sums, t, 1);
    }
    const Complex<Real> sum = add_across(halves, t, 2);
    team.team_barrier();
    return sum;
  }

 private:
  /// Of two threads whose ranks differ in `bit`, the lower gets the sum of their first terms and the higher the second.
  FRINGEKIT_MMA_FUNCTION static Complex<Real> add_across(const Complex<Real> (&terms)[2], int rank, int bit) {
    const bool higher = (rank & bit) != 0;
    const auto add = [&](Real first, Real second) {
      return (higher ? second : first) + from_other_lane(higher ? first : second, bit);
    };
    return {add(terms[0].real(), terms[1].real()), add(terms[0].imag(), terms[1].imag())};
  }
};

#endif

}  // namespace fringekit::detail
