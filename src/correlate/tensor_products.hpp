#pragma once

// 2 x 2 terms with Gaussians or smearing, on matrix units. One source's products for 8 x 4 baselines are two real
// matrix products, one for each feed of the stations p. A thread is then left with 8 of its 40 multiplications: those
// by its baseline's factor.
//
// (a + ib) (c - id) = a c + b d + i (b c - a d). So A has the rows (a, b) and (b, -a) for each of 8 stations p, which
// are made ready in scratch. B's columns are the feeds of 4 stations q, just as they lie in memory.

#include "core/mma.hpp"
#include "correlate/pass.hpp"

#ifdef FRINGEKIT_TENSOR_CORES

namespace fringekit::detail {

/// Writes one feed's row of J B for the four lanes that have its station.
template <class Real>
FRINGEKIT_MMA_FUNCTION void put_left_row(MmaRows<Real>* lanes, const Real (&row)[4]) {
  for (int k = 0; k < 4; k += 2) {
    const auto a = MmaOperand<Real>::left(row[k]), b = MmaOperand<Real>::left(row[k + 1]);
    lanes[k] = MmaRows<Real>::of(a, b);
    lanes[k + 1] = MmaRows<Real>::of(b, -a);
  }
}

/// Adds one source to the baselines of `Block`. `left(row, feed)` and `right(column)` load this lane's operands.
template <class Block, class Real, class Left, class Right, class Factor>
FRINGEKIT_MMA_FUNCTION void add_weighted_products(Matrix<Real, 2>* sums, const Left& left, const Right& right,
                                                  const Factor& factor) {
  constexpr int rows = Block::rows;
  MmaRows<Real> a[rows][2];
  MmaOperands<Real, 1> b[Block::columns];
  const auto load_right = [&](int first, int end) FRINGEKIT_INLINED {
    FRINGEKIT_UNROLL
    for (int k = first; k < math::min(end, Block::columns); ++k) b[k] = {{right(k)}};
  };
  constexpr int columns_ahead = 4;
  load_right(0, columns_ahead);
  FRINGEKIT_UNROLL
  for (int k = 0; k < 2 * rows; ++k) a[k / 2][k % 2] = left(k / 2, k % 2);

  // Product 2 k + feed is that row of baseline k's result: two real parts, and then two imaginary ones.
  constexpr int run = is_single<Real> ? 1 : 4;
  FRINGEKIT_UNROLL
  for (int first = 0; first < 2 * rows * Block::columns; first += run) {
    Real products[run][4] = {};
    const auto each_in_run = [&](const auto& body) FRINGEKIT_INLINED {
      if (run > 1) end_run_of_instructions();
      FRINGEKIT_UNROLL
      for (int n = first; n < first + run; ++n) {
        if (Block::has(n / 2)) body(n / 2, n % 2, products[n - first]);
      }
    };
    each_in_run([&](int k, int feed, auto& product) {
      add_mma(product, a[k % rows][feed].row(0), a[k % rows][feed].row(1), b[k / rows]);
    });
    each_in_run([&](int k, int feed, const auto& product) {
      for (int n = 0; n < 4; ++n) {
        Real& sum = sums[k][4 * feed + n % 2 * 2 + n / 2];
        sum = multiply_add(factor(k), product[n], sum);
      }
    });
    load_right(columns_ahead + first / (2 * rows), columns_ahead + (first + run) / (2 * rows));
  }
}

/// The same, where `with_factor(use)` is that of `StationTerms`.
template <class Block, class Real, class Left, class Right, class WithFactor>
FRINGEKIT_MMA_FUNCTION void add_tensor_products(Matrix<Real, 2>* sums, const Left& left, const Right& right,
                                                const WithFactor& with_factor) {
  if constexpr (is_single<Real>) {
    with_factor([&](const auto& factor) FRINGEKIT_INLINED { add_weighted_products<Block>(sums, left, right, factor); });
  } else {
    // The products' runs would otherwise keep the factors' look-ups from overlapping.
    Real factors[Block::size];
    with_factor([&](const auto& factor) FRINGEKIT_INLINED { Block::each([&](int k) { factors[k] = factor(k); }); });
    add_weighted_products<Block>(sums, left, right, [&](int k) { return factors[k]; });
  }
}

}  // namespace fringekit::detail

#endif
