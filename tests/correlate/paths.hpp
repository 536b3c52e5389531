#pragma once

#include <string>
#include <vector>

#include "core/backends.hpp"
#include "fringekit/correlate/correlator.hpp"
#include "validation/correlation_problem.hpp"

namespace fringekit::test {

struct CorrelatorPath {
  std::string name;
  CorrelatorOptions options;
};

/// Every way of summing that applies to `problem`.
inline std::vector<CorrelatorPath> correlator_paths(const CorrelationProblem& problem) {
  std::vector<CorrelatorPath> paths{
      {"automatic", {}}, {"warp", {CorrelatorAlgorithm::warp}}, {"tiled", {CorrelatorAlgorithm::tiled}}};
  if constexpr (!detail::is_host<Kokkos::DefaultExecutionSpace>) {
    paths.push_back({"tiled without tensor cores", {CorrelatorAlgorithm::tiled, false}});
  }
  const bool is_product =
      problem.gaussian_abc.empty() && problem.fractional_bandwidth == 0 && problem.integration_s == 0;
  if (is_product && has_gemm_correlator()) paths.push_back({"gemm", {CorrelatorAlgorithm::gemm}});
  return paths;
}

}  // namespace fringekit::test
