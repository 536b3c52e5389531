#include "core/bessel.hpp"

#include <array>
#include <vector>

namespace fringekit::detail {
namespace {

constexpr int degree = 8, steps_per_unit = 8, reach = 128;
using TaylorSeries = std::array<double, degree + 1>;

/// A derivative of J_n is half the difference of that before it of J_(n - 1) and J_(n + 1).
TaylorSeries series_about(double x) {
  std::array<double, 2 * degree + 1> by_order{};
  for (int k = 0; k <= 2 * degree; ++k) by_order[k] = ::jn(1 - degree + k, x);
  TaylorSeries series{};
  for (int power = 0; power <= degree; ++power) {
    series[power] = by_order[degree - power];
    for (int k = 0; k < 2 * (degree - power) - 1; ++k) {
      by_order[k] = (by_order[k] - by_order[k + 2]) / (2 * (power + 1));
    }
  }
  return series;
}

}  // namespace

double tabulated_bessel_j1(double x) {
  static const std::vector<TaylorSeries> table = [] {
    std::vector<TaylorSeries> all(reach * steps_per_unit + 1);
    for (std::size_t k = 0; k < all.size(); ++k) all[k] = series_about(static_cast<double>(k) / steps_per_unit);
    return all;
  }();
  if (!(x >= 0 && x <= reach)) return ::j1(x);
  const double nearest = std::floor(x * steps_per_unit + 0.5);
  const TaylorSeries& series = table[static_cast<std::size_t>(nearest)];
  const double rest = x - nearest / steps_per_unit;
  double sum = series[degree];
  for (int power = degree - 1; power >= 0; --power) sum = multiply_add(sum, rest, series[power]);
  return sum;
}

}  // namespace fringekit::detail
