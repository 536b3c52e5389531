#include "operators/drawn/interpolation.hpp"

#include <numbers>
#include <utility>

// Each count comes from the textbook's remainder: a bound on a derivative, times that on the nodes' polynomial.

namespace fringekit::detail {

int nodes_for_phasor(double radians, double tolerance, int most) {
  double error = 2 * std::numbers::sqrt2;
  for (int nodes = 1; nodes <= most; ++nodes) {
    error *= radians / 2 / nodes;
    if (error <= tolerance) return nodes;
  }
  return most + 1;
}

double widest_gaussian(int nodes, double tolerance) {
  // By Cramer's inequality, the error along one axis is under 2.2 (a / 2)^(n / 2) / sqrt(n!) for exp(-a x^2). The
  // second axis adds that again, times its Lebesgue constant of up to 3.
  return 2 * std::pow(tolerance / 8.8 * std::sqrt(std::tgamma(nodes + 1)), 2.0 / nodes);
}

int points_for_average(double turns, double tolerance, int most) {
  const double square = 4 * pi * pi * turns * turns;
  double error = 1;
  for (int n = 1; n <= most; ++n) {
    // The remainder is (2 pi turns)^2n n!^4 / ((2n + 1) (2n)!^3).
    error *= square * n / (8.0 * (2 * n - 1) * (2 * n - 1) * (2 * n - 1));
    if (error / (2 * n + 1) <= tolerance) return n;
  }
  return most + 1;
}

std::vector<QuadraturePoint> gauss_legendre(int points) {
  if (points == 1) return {{0, 1}};
  std::vector<QuadraturePoint> rule;
  for (int index = 0; index < points; ++index) {
    double x = std::cos(pi * (index + 0.75) / (points + 0.5)), slope = 0;
    // Newton's method reaches the root of the Legendre polynomial from there in four steps.
    for (int step = 0; step < 6; ++step) {
      double before = 1, value = x;
      for (int degree = 2; degree <= points; ++degree) {
        before = std::exchange(value, ((2 * degree - 1) * x * value - (degree - 1) * before) / degree);
      }
      slope = points * (x * value - before) / (x * x - 1);
      x -= value / slope;
    }
    rule.push_back({x / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return rule;
}

}  // namespace fringekit::detail
