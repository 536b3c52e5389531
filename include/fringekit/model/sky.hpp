#pragma once

#include <array>
#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"

namespace fringekit {

/// With x = frequency / reference frequency and terms c_1, c_2, ...; Q, U and V keep their ratio to I.
enum class SpectrumKind {
  ordinary,    ///< I + sum c_k (x - 1)^k
  logarithmic  ///< I 10^(sum c_k (log10 x)^k)
};

/// Full widths at half maximum. A major axis of 0 is a point.
struct Ellipse {
  double major_rad = 0;
  double minor_rad = 0;
  double position_angle_rad = 0;  ///< Of the major axis, through east.
  bool north_at_source = false;   ///< The angle runs from north at the source, not from the phase centre's m axis.
};

struct Source {
  std::string name;
  Direction direction;
  std::array<double, 4> stokes_jy{};  ///< Integrated I, Q, U, V at the reference frequency.
  double reference_frequency_hz = 0;  ///< Not read when there are no spectral terms.
  SpectrumKind spectrum = SpectrumKind::logarithmic;
  std::vector<double> spectral_terms;
  Ellipse shape;
};

struct Sky {
  std::vector<Source> sources;
};

}  // namespace fringekit
