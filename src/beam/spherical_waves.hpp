#pragma once

#include "core/legendre.hpp"
#include "fringekit/core/types.hpp"

namespace fringekit::detail {

/// One degree and one |order| of a feed's pattern, with every constant factor in its coefficients.
struct alignas(16) WaveTerm {
  LegendreStep step;
  double te[2][2];  ///< (the positive order and then the negative, real and imaginary).
  double tm[2][2];
};

/// A feed's pattern in a run of channels. Its terms go by |order|, and then by degree from that up.
struct WaveSet {
  Index first_term;
  double gain;
  int degree;
  int end_channel;
};

/// The field's components along theta and phi.
struct FarField {
  Complex<double> theta;
  Complex<double> phi;
};

/// `turn` is exp(i phi).
KOKKOS_INLINE_FUNCTION FarField sum_waves(const WaveTerm* term, int degree, const math::SinCos<double>& theta,
                                          const Complex<double>& turn) {
  Legendre legendre(theta.cos, theta.sin);
  Complex<double> phase{1, 0};
  FarField field;
  for (int order = 0; order <= degree; ++order) {
    FarField of_sign[2];
    for (int l = order; l <= degree; ++l, ++term) {
      const double slope = legendre.slope();
      for (int sign = 0; sign < 2; ++sign) {
        const double twist = sign == 0 ? legendre.twist() : -legendre.twist();
        const double *te = term->te[sign], *tm = term->tm[sign];
        of_sign[sign].theta += Complex<double>(slope * tm[0] + twist * te[1], slope * tm[1] - twist * te[0]);
        of_sign[sign].phi += Complex<double>(slope * te[0] - twist * tm[1], slope * te[1] + twist * tm[0]);
      }
      legendre.next_degree(term->step);
    }
    field.theta += phase * of_sign[0].theta + Kokkos::conj(phase) * of_sign[1].theta;
    field.phi += phase * of_sign[0].phi + Kokkos::conj(phase) * of_sign[1].phi;
    phase *= turn;
    legendre.next_order();
  }
  return field;
}

}  // namespace fringekit::detail
