#pragma once

// How a team shares out all baselines of a small array, whose stations come in groups of 8.

#include <algorithm>
#include <limits>

#include "correlate/pass.hpp"

namespace fringekit::detail {

/// A thread's 32 baselines between two groups, for scalar terms. A second thread, which swaps the halves of both
/// groups, has the other 32. Where the two are the same group, a single thread has all 28 of its baselines.
///
///      right 0 1 2 3 4 5 6 7
///     left 0 x x x x x x x x
///          1 . x x x x x x x
///          2 . . x x x x x x
///          3 . . . x x x x x
///          4 . . . . . . . .
///          5 . . . . x . . .
///          6 . . . . x x . .
///          7 . . . . x x x .
struct Staircase {
  static constexpr int size = 32;

  int left_group;
  int right_group;
  int swapped;

  /// One of `groups`^2, which have every baseline between them.
  KOKKOS_FUNCTION static Staircase nth(int index, int groups) {
    const int unswapped = groups * (groups + 1) / 2, swapped = index >= unswapped ? 1 : 0;
    const StationPair pair = baseline_stations(index - swapped * unswapped, groups + 1 - swapped);
    return {pair.p, pair.q - 1 + swapped, swapped};
  }

  /// The row and column of baseline k in the picture.
  KOKKOS_FUNCTION static constexpr StationPair place(int k) {
    const int row = k / 8, column = k % 8;
    return row <= column ? StationPair{row, column} : StationPair{row + 4, column + 4};
  }

  /// They can be in either order, or the same.
  KOKKOS_FUNCTION StationPair stations(int k) const {
    return {8 * left_group + (place(k).p ^ 4 * swapped), 8 * right_group + (place(k).q ^ 4 * swapped)};
  }
};

/// The staircases are cut into slices for several teams, where that leaves fewer threads idle. A crew of threads has a
/// whole slice, and a team's crews take its sources in turn.
struct StaircaseCrews {
  int slices = 0;
  int size = 0;
  int count = 0;

  StaircaseCrews(int groups, int threads, int most_crews, bool smeared) {
    constexpr int lanes = 32;
    const int staircases = groups * groups;
    const double staging = 1.0 * groups / threads;  // Of one source, over the time of a staircase.
    double shortest = std::numeric_limits<double>::infinity();
    for (int cuts = 1; cuts <= 4; ++cuts) {
      const int exact = (staircases + cuts - 1) / cuts;
      for (const int crew_size : {exact, (exact + lanes - 1) / lanes * lanes}) {
        const int crews = std::min(threads / crew_size, most_crews), teams = (staircases + crew_size - 1) / crew_size;
        // A warp with two sources often runs two polynomials.
        const double divergence = smeared && crew_size % lanes != 0 ? 1.3 : 1;
        if (crews == 0 || teams * (divergence / crews + staging) >= shortest) continue;
        shortest = teams * (divergence / crews + staging);
        slices = teams;
        size = crew_size;
        count = crews;
      }
    }
  }
};

/// For 2 x 2 terms the groups form a ring. Each has a strip of baselines: with itself, and with the groups that follow
/// half way round.
struct GroupRing {
  int groups;

  KOKKOS_FUNCTION int after(int group, int steps) const {
    return group + steps < groups ? group + steps : group + steps - groups;
  }

  /// Of two groups that face each other, the first has their baselines.
  KOKKOS_FUNCTION int strip_length(int group) const {
    return (groups + 1) / 2 + (groups % 2 == 0 && 2 * group < groups ? 1 : 0);
  }
};

}  // namespace fringekit::detail
