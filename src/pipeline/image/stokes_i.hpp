#pragma once

#include <complex>
#include <cstdint>
#include <string>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// The two correlations whose mean is taken for Stokes I. They are the same where one must do.
struct StokesRecipe {
  std::size_t first = 0;
  std::size_t second = 0;
  std::string description;
  bool one_hand = false;
};

/// Throws InputError if the correlations hold no Stokes I.
StokesRecipe stokes_i_recipe(const std::vector<Correlation>& correlations);

/// What became of the unflagged samples of cross-correlations.
struct SampleCounts {
  std::int64_t taken = 0;
  std::int64_t unweighted = 0;  ///< With a weight of 0 or less.
  std::int64_t not_finite = 0;
};

/// Room for a block's samples, on the host.
template <class Real>
struct SampleArrays {
  double* uvw;  ///< (sample, 3), in wavelengths.
  std::complex<Real>* vis;
  Real* weight;
};

/// Writes the block's usable samples to the front of `out`, adds to `counts`, and returns how many it wrote.
template <class Real>
std::int64_t gather_stokes_i(const VisibilityHeader& header, const StokesRecipe& recipe,
                             const VisibilityBlock<Real>& block, bool equal_weights, const SampleArrays<Real>& out,
                             SampleCounts& counts);

}  // namespace fringekit::detail
