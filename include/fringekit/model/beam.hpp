#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <variant>
#include <vector>

namespace fringekit {

/// No beam and no feed rotation.
struct NoBeam {};

/// A round beam whose width goes as 1 / frequency.
struct GaussianBeam {
  double fwhm_rad = 0;  ///< Of the power pattern, at the reference frequency.
  double reference_frequency_hz = 0;
};

/// A voltage pattern tabulated in the antenna's frame.
struct TabulatedBeam {
  std::int64_t l_samples = 0;
  std::int64_t m_samples = 0;
  int correlations = 0;                      ///< 1: both feeds alike; 2: the diagonal; 4: a 2 x 2 matrix by rows.
  std::array<double, 2> l_extent{};          ///< Of the first and last samples; may descend.
  std::array<double, 2> m_extent{};          ///< The same for m.
  std::vector<double> frequency_hz;          ///< Of the planes, increasing.
  std::vector<std::complex<double>> values;  ///< (l, m, plane, correlation).
};

using Beam = std::variant<NoBeam, GaussianBeam, TabulatedBeam>;

}  // namespace fringekit
