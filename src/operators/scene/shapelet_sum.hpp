#pragma once

#include "operators/scene/placed_sky.hpp"

namespace fringekit::detail {

template <class Real>
struct SumEachRow;

/// The terms of a shapelet that have one major order, and all an even sum of orders or all an odd one.
struct ShapeletRow {
  IndexRun terms;
  int major_order;
  bool imaginary;
};

struct ShapeletFactor {
  double weight;  ///< With the sign that i to the sum of its orders gives.
  Index minor_order;
};

struct ShapeletShape {
  IndexRun rows;  ///< By major order.
  int major_orders;
  int minor_orders;
  double major_axis[2];  ///< A baseline's east and north in wavelengths, times these, give the argument along it.
  double minor_axis[2];
};

/// Sums a scene's shapelets row by row, since their envelopes are complex and face each source.
template <class Real>
class ShapeletSum {
 public:
  ShapeletSum(const RunExec& exec, const Scene& scene, const Method& method);

  /// Room for a chunk's Jones terms, without their phases, and for its fluxes.
  Complex<Real>* jones() const { return jones_.data(); }
  Real* stokes_jy() const { return stokes_jy_.data(); }

  /// Queues the sum that `plain` describes for points, with each source's envelope.
  void add(const Moment& moment, const SkyChunk<Real>& sources, const SumEachRow<Real>& plain, Index rows) const;

 private:
  RunExec exec_;
  const Scene& scene_;
  StagedArray<ShapeletShape> shapes_;
  StagedArray<ShapeletRow> rows_;
  StagedArray<ShapeletFactor> factors_;
  StagedArray<double> steps_;
  Array<Complex<Real>*> jones_;
  Array<Real*> stokes_jy_;
};

/// What a ShapeletSum holds on the host and the device; 0 if the scene has no shapelets.
Index shapelet_bytes(const Scene& scene, const Method& method, Index complex_bytes);

}  // namespace fringekit::detail
