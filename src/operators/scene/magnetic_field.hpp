#pragma once

#include <vector>

#include "astro/magnetic_field.hpp"
#include "core/legendre.hpp"
#include "core/placed.hpp"

namespace fringekit::detail {

/// One degree and order of the Earth's field, in tesla and with every constant factor in it.
struct FieldTerm {
  LegendreStep step;
  double of_cosine;
  double of_sine;
};

/// By order, and then by degree from that up.
inline std::vector<FieldTerm> field_terms(const JulianDate& date) {
  std::vector<FieldTerm> terms;
  for (int order = 0; order <= field_degree; ++order) {
    const double scale = 1e-9 * legendre_scale(order) * (order > 0 ? std::sqrt(2.0) : 1);
    for (int degree = order; degree <= field_degree; ++degree) {
      const auto [g_nt, h_nt] = gauss_coefficients_nt(degree, order, date);
      terms.push_back({legendre_step(degree, order), scale * g_nt, scale * h_nt});
    }
  }
  return terms;
}

/// The main field at a point, in tesla. Both are along ITRF's axes.
KOKKOS_INLINE_FUNCTION Triple magnetic_field(const FieldTerm* term, const Triple& point_m) {
  const double per_m = math::rsqrt(inner(point_m, point_m)), ratio = field_radius_m * per_m;
  const Triple up{{point_m[0] * per_m, point_m[1] * per_m, point_m[2] * per_m}};
  const SphericalAngles angles(up);
  Legendre legendre(angles.theta.cos, angles.theta.sin);
  math::SinCos<double> phase{0, 1};
  double outwards = 0, southwards = 0, eastwards = 0, first_decay = ratio * ratio;
  for (int order = 0; order <= field_degree; ++order) {
    double decay = first_decay;
    for (int degree = order; degree <= field_degree; ++degree, ++term) {
      const double in_phase = decay * (term->of_cosine * phase.cos + term->of_sine * phase.sin);
      outwards += (degree + 1) * in_phase * legendre.value();
      southwards -= in_phase * legendre.slope();
      eastwards += decay * (term->of_cosine * phase.sin - term->of_sine * phase.cos) * legendre.twist();
      legendre.next_degree(term->step);
      decay *= ratio;
    }
    phase = {phase.sin * angles.phi.cos + phase.cos * angles.phi.sin,
             phase.cos * angles.phi.cos - phase.sin * angles.phi.sin};
    first_decay *= ratio;
    legendre.next_order();
  }
  const Triple south = angles.along_theta(), east = angles.along_phi();
  Triple field{};
  for (int k = 0; k < 3; ++k) field[k] = outwards * up[k] + southwards * south[k] + eastwards * east[k];
  return field;
}

}  // namespace fringekit::detail
