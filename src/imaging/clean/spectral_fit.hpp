#pragma once

#include <vector>

#include "fringekit/imaging/clean_settings.hpp"

namespace fringekit::detail {

/// The weighted least-squares polynomial in (frequency / reference - 1) through values in sub-bands. The fit is linear,
/// so it is two fixed matrices.
struct SpectralFit {
  /// It has no more terms than there are frequencies with a weight.
  SpectralFit(const std::vector<CleanBand>& bands, int most_terms, double reference_hz);

  std::vector<double> to_values;              ///< (band, band): gives the polynomial's value in each band.
  std::vector<std::vector<double>> to_terms;  ///< (term, band): gives its coefficients, the constant first.
};

}  // namespace fringekit::detail
