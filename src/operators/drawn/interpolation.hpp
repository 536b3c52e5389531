#pragma once

// An image cannot hold what differs from one sample to the next, such as a source's spectrum or a Gaussian's envelope.
// Each of those is therefore interpolated between a few nodes, with an image for each node.

#include <cmath>
#include <vector>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/types.hpp"

namespace fringekit::detail {

/// Chebyshev nodes over an interval.
struct NodeAxis {
  int count = 1;
  double middle = 0;
  double half_width = 1;

  /// From -1 to 1.
  double unit_node(int index) const { return count == 1 ? 0 : std::cos(pi * (index + 0.5) / count); }

  KOKKOS_INLINE_FUNCTION double value_at(double unit) const { return middle + half_width * unit; }

  /// The Lagrange polynomial of the node at `unit`, at `value`.
  KOKKOS_INLINE_FUNCTION double weight(double unit, double value) const {
    if (count == 1) return 1;
    const double x = (value - middle) / half_width;
    double sum = 0.5, node_before = 1, node_term = unit, before = 1, term = x;
    for (int degree = 1; degree < count; ++degree) {
      sum += node_term * term;
      const double node_next = 2 * unit * node_term - node_before, next = 2 * x * term - before;
      node_before = node_term;
      node_term = node_next;
      before = term;
      term = next;
    }
    return 2 * sum / count;
  }
};

/// The nodes that interpolate exp(i x) for |x| up to `radians`, or `most` + 1 if those are too few.
int nodes_for_phasor(double radians, double tolerance, int most);

/// The largest exponent at the edge of a square for which `nodes` x `nodes` interpolate any Gaussian over it.
double widest_gaussian(int nodes, double tolerance);

/// A point of a rule that averages over -1/2 to 1/2.
struct QuadraturePoint {
  double place;
  double weight;
};

/// The Gauss-Legendre points that average a fringe of `turns`, or `most` + 1 if those are too few.
int points_for_average(double turns, double tolerance, int most);

std::vector<QuadraturePoint> gauss_legendre(int points);

}  // namespace fringekit::detail
