#pragma once

// The steps of a pass. Each queues its work on `exec` and is compiled in a file of its own.

#include "correlate/geometry.hpp"

namespace fringekit::detail {

template <class Exec>
void prepare_records(const Exec& exec, const PassGeometry& geometry, int stations, int sources, const Records& records);

/// Also sums auto-correlations.
template <class Real, class Exec>
PartCounts sum_by_warp(const Exec& exec, const Pass<Real>& pass);

template <int Order, class Real, class Exec>
PartCounts sum_by_tile(const Exec& exec, const Pass<Real>& pass);

/// The most sources that `sum_by_gemm` takes in one matrix product, and the complex numbers it needs for them.
inline constexpr int gemm_sources = 512;
constexpr Index gemm_scratch(Index stations, int order) {
  return stations * order * order * (2 * gemm_sources + stations);
}

template <class Real, class Exec>
PartCounts sum_by_gemm(const Exec& exec, const Pass<Real>& pass, Complex<Real>* scratch);

/// Where a pass's sums go.
template <class Real>
struct Destination {
  Complex<Real>* vis;
  const double* filter_uvw_m = nullptr;  ///< Null if there is no filter.
  double inverse_wavelength_per_m = 0;
  double uv_min_wavelengths = 0;
  double uv_max_wavelengths = 0;
  bool conjugate_first = false;
};

template <class Real, class Exec>
void add_parts(const Exec& exec, const Pass<Real>& pass, const PartCounts& counts,
               const Destination<Real>& destination);

}  // namespace fringekit::detail
