#pragma once

// One source's 2 x 2 products for 8 x 4 baselines are two small real matrix products, one for each column of the
// result. The matrix units do those, and a thread is left with 8 of its 40 multiplications: those by its baseline's
// factor.

#include "core/mma.hpp"
#include "correlate/pass.hpp"

namespace fringekit::detail {

struct TensorProducts {
  template <class Real, class Factor, class Block>
  FRINGEKIT_MMA_FUNCTION static void add(Matrix<Real, 2> (&sums)[Block::size], const Factor& factor, const Block& block,
                                         int thread) {
    constexpr int rows = Block::rows, columns = Block::columns;
    // B's columns are the real and imaginary parts for four stations q. For the latter, c + id becomes -d + ic.
    const int number = thread % 4, imaginary = thread / 4 % 2;
    const int thread_q = block.place.q - number + thread / 8 % 4;
    const bool negated = imaginary > number % 2;
    MmaOperands<Real, 1> a[rows][2], b[columns][2];
    FRINGEKIT_UNROLL
    for (int feed = 0; feed < 2; ++feed) {
      const auto p = block.left(4 * feed + number);
      const auto q = block.right(4 * feed + (number ^ imaginary), thread_q);
      for (int k = 0; k < rows; ++k) a[k][feed] = {{MmaOperand<Real>::template left<true>(p.at[k])}};
      for (int k = 0; k < columns; ++k) b[k][feed] = {{MmaOperand<Real>::right(negated_if(negated, q.at[k]))}};
    }
    // Product 2 k + feed is that column of baseline k's result.
    constexpr int run = is_single<Real> ? 1 : 8;
    Real weights[Block::size];
    FRINGEKIT_UNROLL
    for (int first = 0; first < 2 * rows * columns; first += run) {
      Real products[run][4] = {};
      const auto each_in_run = [&](const auto& body) FRINGEKIT_INLINED {
        FRINGEKIT_UNROLL
        for (int n = first; n < first + run; ++n) {
          if (Block::has(n / 2)) body(n / 2, n % 2, products[n - first]);
        }
      };
      each_in_run([&](int k, int feed, const auto& /*product*/) {
        if (feed == 0) weights[k] = factor(k);
      });
      if (run > 1) end_run_of_instructions();
      each_in_run(
          [&](int k, int feed, auto& product) { add_mma(product, a[k % rows][0], a[k % rows][1], b[k / rows][feed]); });
      if (run > 1) end_run_of_instructions();
      each_in_run([&](int k, int feed, const auto& product) {
        for (int n = 0; n < 4; ++n) {
          Real& sum = sums[k][n / 2 * 4 + 2 * feed + n % 2];
          sum = multiply_add(weights[k], product[n], sum);
        }
      });
    }
  }

 private:
  FRINGEKIT_MMA_FUNCTION static float negated_if(bool negated, float x) { return x * (negated ? -1.0F : 1.0F); }

  FRINGEKIT_MMA_FUNCTION static double negated_if(bool negated, double x) {
    return __hiloint2double(__double2hiint(x) ^ (negated ? INT32_MIN : 0), __double2loint(x));
  }
};

}  // namespace fringekit::detail
