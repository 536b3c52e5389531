#include "operators/predictors/correlations.hpp"

#include <algorithm>

namespace fringekit::detail {

namespace {

/// Of I, Q, U and V.
Mixture stokes_mixture(Correlation correlation) {
  constexpr std::complex<double> i(0, 1), minus_i(0, -1);
  // In the order of the enumeration.
  constexpr std::array<Mixture, 12> mixtures{{{1, 1, 0, 0},
                                              {0, 0, 1, i},
                                              {0, 0, 1, minus_i},
                                              {1, -1, 0, 0},
                                              {1, 0, 0, 1},
                                              {0, 1, i, 0},
                                              {0, 1, minus_i, 0},
                                              {1, 0, 0, -1},
                                              {1, 0, 0, 0},
                                              {0, 1, 0, 0},
                                              {0, 0, 1, 0},
                                              {0, 0, 0, 1}}};
  return mixtures[static_cast<std::size_t>(correlation)];
}

}  // namespace

Mixture matrix_mixture(Correlation correlation, bool circular) {
  const Mixture wanted = stokes_mixture(correlation);
  Mixture mixture{};
  // The four elements' own mixtures are orthogonal, each with a squared length of 2.
  for (int element = 0; element < 4; ++element) {
    const Mixture own = stokes_mixture(static_cast<Correlation>(circular ? 4 + element : element));
    for (int k = 0; k < 4; ++k) mixture[element] += wanted[k] * std::conj(own[k]) / 2.0;
  }
  return mixture;
}

bool has_stokes(const VisibilityHeader& header, int stokes) {
  return std::ranges::any_of(header.correlations,
                             [&](Correlation each) { return stokes_mixture(each)[stokes] != 0.0; });
}

bool has_circular_feeds(const VisibilityHeader& header) {
  return std::any_of(header.correlations.begin(), header.correlations.end(),
                     [](Correlation each) { return each >= Correlation::rr && each <= Correlation::ll; });
}

}  // namespace fringekit::detail
