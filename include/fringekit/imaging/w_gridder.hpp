#pragma once

#include <memory>
#include <vector>

#include "fringekit/imaging/w_kernels.hpp"

namespace fringekit {

struct WGridShape {
  Index size = 0;        ///< Cells on a side.
  double pixel_rad = 0;  ///< Of the image; a cell is 1 / (size pixel_rad) wavelengths.
};

struct WGridderOptions {
  Index batch = Index{1} << 24;  ///< Visibilities that are sorted at once. More are faster, and take more scratch.
};

struct GridTotals {
  double norm = 0;    ///< The sum of weight times the real part of every kernel value that was used.
  Index skipped = 0;  ///< Visibilities whose kernel would leave the grid, or whose uvw is not finite.
};

namespace detail {

template <class Real, class Exec>
struct WGridderState;

template <class Real, class Exec>
struct WGridderPart;

}  // namespace detail

/// Convolves visibilities onto a uv grid, tile by tile. It owns the scratch, so `add` neither allocates nor waits.
/// The order of additions, and so the last bits of the grid, can change from run to run.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class WGridder {
 public:
  WGridder(const Exec& exec, const WKernels<Real, Exec>& kernels, const WGridShape& shape,
           const WGridderOptions& options = {});
  ~WGridder();
  WGridder(WGridder&&) noexcept;
  WGridder& operator=(WGridder&&) noexcept;

  /// The most memory that such a plan holds, beside its kernels. Needs no running Kokkos.
  static Index scratch_bytes(const WGridShape& shape, const WGridderOptions& options = {});

  /// Adds any number of weighted visibilities to `grid`. `uvw` is in wavelengths.
  void add(const Coordinates<Exec>& uvw, const ScalarVisibilities<const Real, Exec>& vis,
           const Array<const Real*, Exec>& weight, const Grid<Real, Exec>& grid);

  /// Waits for the instance, and returns the totals of every `add` since the last such call.
  GridTotals take_totals();

 private:
  std::unique_ptr<detail::WGridderState<Real, Exec>> state_;
};

/// Shares visibilities among several instances, which may be streams or devices. Each has a grid and kernels of its
/// own. Every View that is passed in belongs to the first instance.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class SplitWGridder {
 public:
  SplitWGridder(const std::vector<Exec>& instances, const WKernels<Real, Exec>& kernels, const WGridShape& shape,
                const WGridderOptions& options = {});
  ~SplitWGridder();
  SplitWGridder(SplitWGridder&&) noexcept;
  SplitWGridder& operator=(SplitWGridder&&) noexcept;

  /// Grids an equal share on each instance, and waits for them.
  void add(const Coordinates<Exec>& uvw, const ScalarVisibilities<const Real, Exec>& vis,
           const Array<const Real*, Exec>& weight);

  /// Adds the instances' grids to `grid`, clears them, and returns their totals. It waits for the instances.
  GridTotals sum_into(const Grid<Real, Exec>& grid);

 private:
  std::vector<detail::WGridderPart<Real, Exec>> parts_;
};

}  // namespace fringekit
