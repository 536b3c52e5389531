#pragma once

// Seeded problems with their sums in long double.

#include <string>
#include <utility>

#include "validation/correlation_problem.hpp"

namespace fringekit::test {

struct CaseShape {
  std::int64_t order = 1;
  std::int64_t stations = 20;
  std::int64_t sources = 50;
  double smearing_turns = 0;  ///< About the largest argument of a sinc, over pi.
  double envelope = 0;        ///< About the most widths of a Gaussian that a baseline spans.
};

/// Jones terms and fluxes are exact in float. Fluxes have both signs, and more polarised than total flux.
CorrelationProblem random_problem(const CaseShape& shape, std::uint64_t seed = 1);

struct CorrelationCase {
  std::string name;
  CorrelationProblem problem;
  std::vector<std::int64_t> baselines;  ///< Those that are checked: all of them, or a sample of a large problem.
  std::vector<std::complex<double>> expected;
};

/// Stations and sources on both sides of each size of tile, chunk, run and pass.
const std::vector<CorrelationCase>& size_cases();

/// With so many sources that rounding could pile up.
const std::vector<CorrelationCase>& long_cases();

/// Smearing and envelopes on both sides of each change of formula, and awkward arrays and skies.
const std::vector<CorrelationCase>& factor_cases();

}  // namespace fringekit::test
