#pragma once

// Vectors of three coordinates and 2 x 2 complex matrices, for host and device code.

#include "fringekit/core/math.hpp"

namespace fringekit {

/// One row of a `Coordinates` array: (u, v, w), (l, m, n) or (a, b, c).
using Triple = Kokkos::Array<double, 3>;

/// A Jones or coherency matrix, by rows. For circular feeds read r for x and l for y.
template <class Real>
struct Matrix2 {
  Complex<Real> xx;
  Complex<Real> xy;
  Complex<Real> yx;
  Complex<Real> yy;
};

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> operator*(const Matrix2<Real>& a, const Matrix2<Real>& b) {
  return {a.xx * b.xx + a.xy * b.yx, a.xx * b.xy + a.xy * b.yy, a.yx * b.xx + a.yy * b.yx, a.yx * b.xy + a.yy * b.yy};
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> operator*(const Complex<Real>& a, const Matrix2<Real>& b) {
  return {a * b.xx, a * b.xy, a * b.yx, a * b.yy};
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> operator+(const Matrix2<Real>& a, const Matrix2<Real>& b) {
  return {a.xx + b.xx, a.xy + b.xy, a.yx + b.yx, a.yy + b.yy};
}

/// The conjugate transpose.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> adjoint(const Matrix2<Real>& a) {
  return {Kokkos::conj(a.xx), Kokkos::conj(a.yx), Kokkos::conj(a.xy), Kokkos::conj(a.yy)};
}

}  // namespace fringekit
