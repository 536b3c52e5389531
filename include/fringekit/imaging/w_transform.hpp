#pragma once

#include <memory>

#include "fringekit/imaging/w_gridder.hpp"

namespace fringekit {

namespace detail {

template <class Real, class Exec>
struct WTransformState;

}  // namespace detail

/// Turns a uv grid into an image: an FFT, then the correction for the kernels that WKernels makes for the same field.
/// It owns the grid and the FFT's plan.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class WTransform {
 public:
  WTransform(const Exec& exec, const SquareField& field);
  ~WTransform();
  WTransform(WTransform&&) noexcept;
  WTransform& operator=(WTransform&&) noexcept;

  /// The memory that such a plan holds, its grid included. Needs no running Kokkos.
  static Index bytes(const SquareField& field);

  WGridShape shape() const;

  /// The grid to add to. It is zero at first, and again after each `to_image`.
  const Grid<Real, Exec>& grid() const;

  /// Sets `image` (y, x) to the dirty image of the grid, divided by `norm`. It neither allocates nor waits.
  void to_image(const WKernels<Real, Exec>& kernels, double norm, const Array<Real**, Exec>& image);

 private:
  std::unique_ptr<detail::WTransformState<Real, Exec>> state_;
};

}  // namespace fringekit
