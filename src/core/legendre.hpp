#pragma once

// The associated Legendre functions of cos(theta), one order at a time. They are scaled so that none overflows, and
// carried as P / sin(theta), so that the poles need no special case.

#include <cmath>

#include "fringekit/core/math.hpp"

namespace fringekit::detail {

/// Takes the function of one order from a degree to the next.
struct LegendreStep {
  double this_degree;
  double last_degree;
};

inline LegendreStep legendre_step(int degree, int order) {
  const double next = std::sqrt((degree + 1.0 - order) * (degree + 1.0 + order));
  return {(2 * degree + 1) / next, std::sqrt(static_cast<double>(degree - order) * (degree + order)) / next};
}

/// `Legendre` leaves this factor out of sqrt((l - m)! / (l + m)!) P_lm, as it does the Condon-Shortley sign.
inline double legendre_scale(int order) {
  double square = 1;
  for (int k = 1; k <= order; ++k) square *= (2 * k - 1.0) / (2 * k);
  return std::sqrt(square);
}

class Legendre {
 public:
  /// Starts at degree and order 0.
  KOKKOS_FORCEINLINE_FUNCTION Legendre(double cosine, double sine) : cosine_(cosine), sine_(sine) {}

  KOKKOS_FORCEINLINE_FUNCTION double value() const { return lift_ * now_; }

  /// The derivative by theta.
  KOKKOS_FORCEINLINE_FUNCTION double slope() const { return slope_; }

  /// The value times the order, over sin(theta).
  KOKKOS_FORCEINLINE_FUNCTION double twist() const { return order_ * now_; }

  KOKKOS_FORCEINLINE_FUNCTION void next_degree(const LegendreStep& step) {
    const double next = step.this_degree * cosine_ * now_ - step.last_degree * before_;
    const double next_slope =
        step.this_degree * (cosine_ * slope_ - sine_ * value()) - step.last_degree * slope_before_;
    before_ = now_;
    now_ = next;
    slope_before_ = slope_;
    slope_ = next_slope;
  }

  /// Goes to the lowest degree of the next order.
  KOKKOS_FORCEINLINE_FUNCTION void next_order() {
    diagonal_ *= lift_;
    lift_ = sine_;
    order_ += 1;
    now_ = diagonal_;
    slope_ = order_ * cosine_ * diagonal_;
    before_ = slope_before_ = 0;
  }

 private:
  double cosine_;
  double sine_;
  double order_ = 0;
  double lift_ = 1;  // Order 0 is not divided by the sine.
  double diagonal_ = 1;
  double now_ = 1;
  double before_ = 0;
  double slope_ = 0;
  double slope_before_ = 0;
};

/// A unit vector's angles from the z axis and about it, with the unit vectors along which they grow.
struct SphericalAngles {
  math::SinCos<double> theta;
  math::SinCos<double> phi;

  KOKKOS_FORCEINLINE_FUNCTION explicit SphericalAngles(const Kokkos::Array<double, 3>& unit)
      : theta{math::sqrt(unit[0] * unit[0] + unit[1] * unit[1]), unit[2]}, phi{0, 1} {
    if (theta.sin > 0) phi = {unit[1] / theta.sin, unit[0] / theta.sin};
  }

  KOKKOS_FORCEINLINE_FUNCTION Kokkos::Array<double, 3> along_theta() const {
    return {{theta.cos * phi.cos, theta.cos * phi.sin, -theta.sin}};
  }
  KOKKOS_FORCEINLINE_FUNCTION Kokkos::Array<double, 3> along_phi() const { return {{-phi.sin, phi.cos, 0}}; }
};

}  // namespace fringekit::detail
