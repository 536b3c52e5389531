#include "imaging/clean/spectral_fit.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace fringekit::detail {
namespace {

struct Polynomial {
  std::vector<double> terms;
  std::vector<double> values;  ///< In each band.

  void add(const Polynomial& other, double factor) {
    for (std::size_t k = 0; k < other.terms.size(); ++k) terms[k] += factor * other.terms[k];
    for (std::size_t band = 0; band < values.size(); ++band) values[band] += factor * other.values[band];
  }

  void scale(double factor) {
    for (double& term : terms) term *= factor;
    for (double& value : values) value *= factor;
  }
};

double weighted_product(const Polynomial& a, const Polynomial& b, const std::vector<CleanBand>& bands) {
  double sum = 0;
  for (std::size_t band = 0; band < bands.size(); ++band) sum += bands[band].weight * a.values[band] * b.values[band];
  return sum;
}

/// Polynomials of rising degree that are orthonormal under the weights. Plain powers would lose digits in a narrow
/// band.
std::vector<Polynomial> orthonormal_basis(const std::vector<CleanBand>& bands, int terms, double reference_hz) {
  std::vector<Polynomial> basis;
  Polynomial next{{1}, std::vector<double>(bands.size(), 1)};
  for (int degree = 0; degree < terms; ++degree) {
    for (const Polynomial& earlier : basis) next.add(earlier, -weighted_product(next, earlier, bands));
    next.scale(1 / std::sqrt(weighted_product(next, next, bands)));
    basis.push_back(next);
    next.terms.insert(next.terms.begin(), 0);
    for (std::size_t band = 0; band < bands.size(); ++band) {
      next.values[band] *= bands[band].frequency_hz / reference_hz - 1;
    }
  }
  return basis;
}

}  // namespace

SpectralFit::SpectralFit(const std::vector<CleanBand>& bands, int most_terms, double reference_hz)
    : to_values(bands.size() * bands.size()) {
  std::set<double> frequencies;
  for (const CleanBand& band : bands) {
    if (band.weight > 0) frequencies.insert(band.frequency_hz);
  }
  const int terms = std::min(most_terms, static_cast<int>(frequencies.size()));
  to_terms.assign(terms, std::vector<double>(bands.size()));
  for (const Polynomial& polynomial : orthonormal_basis(bands, terms, reference_hz)) {
    for (std::size_t from = 0; from < bands.size(); ++from) {
      const double share = bands[from].weight * polynomial.values[from];
      for (std::size_t k = 0; k < polynomial.terms.size(); ++k) to_terms[k][from] += share * polynomial.terms[k];
      for (std::size_t to = 0; to < bands.size(); ++to)
        to_values[to * bands.size() + from] += share * polynomial.values[to];
    }
  }
}

}  // namespace fringekit::detail
