#pragma once

#include "fringekit/core/detail/checks.hpp"
#include "fringekit/imaging/w_gridder.hpp"
#include "imaging/w_tiling.hpp"

namespace fringekit::detail {

/// The gridder behind WGridder and each part of SplitWGridder. Its arguments have been checked.
template <class Real, class Exec>
struct WGridderState {
  /// `kernels` is on the device of `instance`.
  WGridderState(const Exec& instance, const WTable<Real, Exec>& kernels, const WGridShape& grid_shape,
                Index batch_size);

  void add(const Coordinates<Exec>& uvw, const ScalarVisibilities<const Real, Exec>& vis,
           const Array<const Real*, Exec>& weight, const Grid<Real, Exec>& grid);
  GridTotals take_totals();

  Exec exec;
  WTable<Real, Exec> table;
  WGridShape shape;
  Index batch;
  WTilings tilings;
  Array<Tiling*, Exec> groups;
  Array<Tiling*, Exec> plane_tilings;
  TileIndex<Exec> index;
  Array<WEntry<Real>*, Exec> entries;
  Array<double, Exec> batch_norm;
  Array<GridTotals, Exec> totals;
};

void require_gridder_arguments(const WGridShape& shape, const WGridderOptions& options);

template <class Uvw, class Vis, class Weight>
void require_samples(const Uvw& uvw, const Vis& vis, const Weight& weight) {
  const auto count = static_cast<Index>(vis.extent(0));
  require_shape("uvw", uvw, {count, 3});
  require_shape("weight", weight, {count});
}

/// Rows [first, first + count) of a dense View.
template <class View>
View rows_of(const View& view, Index first, Index count) {
  if constexpr (View::traits::dimension::rank == 1) {
    return View(view.data() + first, count);
  } else {
    return View(view.data() + first * view.extent(1), count, view.extent(1));
  }
}

}  // namespace fringekit::detail
