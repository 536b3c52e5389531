// Instances may be on different devices, so a kernel reads only its own instance's memory. Copies do the rest.

#include "fringekit/imaging/w_gridder.hpp"
#include "imaging/w_gridder_state.hpp"

namespace fringekit {
namespace detail {
namespace {

template <class T, class Exec>
Array<T*, Exec> copy_to(const Exec& exec, const Array<T*, Exec>& original) {
  auto copy = allocate<T*>(exec, original.label(), original.size());
  Kokkos::deep_copy(exec, copy, original);
  return copy;
}

template <class Real, class Exec>
WTable<Real, Exec> copy_table(const Exec& exec, WTable<Real, Exec> table) {
  table.planes = copy_to<WPlane>(exec, table.planes);
  table.values = copy_to<Complex<Real>>(exec, table.values);
  table.block_sums = copy_to<double>(exec, table.block_sums);
  return table;
}

template <class Real, class Exec>
void add_grid(const Exec& exec, const Grid<Real, Exec>& part, const Grid<Real, Exec>& sum) {
  Kokkos::parallel_for(
      "fringekit::SplitWGridder::sum", Range<Exec>(exec, 0, sum.size()),
      KOKKOS_LAMBDA(Index cell) { sum.data()[cell] += part.data()[cell]; });
}

}  // namespace

template <class Real, class Exec>
struct WGridderPart {
  /// The first instance reads the caller's arrays where they are, and the others a batch that is copied to them.
  WGridderPart(const Exec& exec, bool is_first, const WTable<Real, Exec>& table, const WGridShape& shape, Index batch)
      : gridder(exec, is_first ? table : copy_table(exec, table), shape, batch),
        grid(allocate<Complex<Real>**>(exec, "fringekit::SplitWGridder::grid", shape.size, shape.size)),
        uvw(allocate<double**>(exec, "fringekit::SplitWGridder::uvw", is_first ? 0 : batch, 3)),
        vis(allocate<Complex<Real>*>(exec, "fringekit::SplitWGridder::vis", is_first ? 0 : batch)),
        weight(allocate<Real*>(exec, "fringekit::SplitWGridder::weight", is_first ? 0 : batch)) {
    clear();
  }

  void clear() { Kokkos::deep_copy(gridder.exec, grid, Complex<Real>{}); }

  template <class Own, class Given>
  Own fetch(const Own& own, const Given& given, Index first, Index count) {
    Own rows = rows_of(own, 0, count);
    Kokkos::deep_copy(gridder.exec, rows, rows_of(given, first, count));
    return rows;
  }

  WGridderState<Real, Exec> gridder;
  Grid<Real, Exec> grid;
  Array<double**, Exec> uvw;
  ScalarVisibilities<Real, Exec> vis;
  Array<Real*, Exec> weight;
};

}  // namespace detail

template <Precision Real, ExecutionSpace Exec>
SplitWGridder<Real, Exec>::SplitWGridder(const std::vector<Exec>& instances, const WKernels<Real, Exec>& kernels,
                                         const WGridShape& shape, const WGridderOptions& options) {
  if (instances.empty()) throw InputError("instances is empty; expected one or more");
  detail::require_gridder_arguments(shape, options);
  parts_.reserve(instances.size());
  const auto& table = detail::WTable<Real, Exec>::of(kernels);
  for (const Exec& exec : instances) parts_.emplace_back(exec, parts_.empty(), table, shape, options.batch);
}

template <Precision Real, ExecutionSpace Exec>
SplitWGridder<Real, Exec>::~SplitWGridder() = default;

template <Precision Real, ExecutionSpace Exec>
SplitWGridder<Real, Exec>::SplitWGridder(SplitWGridder&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
SplitWGridder<Real, Exec>& SplitWGridder<Real, Exec>::operator=(SplitWGridder&&) noexcept = default;

template <Precision Real, ExecutionSpace Exec>
void SplitWGridder<Real, Exec>::add(const Coordinates<Exec>& uvw, const ScalarVisibilities<const Real, Exec>& vis,
                                    const Array<const Real*, Exec>& weight) {
  const detail::Region region("fringekit::SplitWGridder::add");
  detail::require_samples(uvw, vis, weight);
  const auto items = static_cast<Index>(vis.extent(0));
  const Index step = std::min(parts_.front().gridder.batch, ceil_div(items, static_cast<Index>(parts_.size())));

  parts_.front().gridder.exec.fence();  // It may still be making the inputs.
  for (Index first = 0; first < items; first += step) {
    const Index count = std::min(step, items - first);
    auto& part = parts_[first / step % parts_.size()];
    if (&part == &parts_.front()) {
      part.gridder.add(detail::rows_of(uvw, first, count), detail::rows_of(vis, first, count),
                       detail::rows_of(weight, first, count), part.grid);
    } else {
      part.gridder.add(part.fetch(part.uvw, uvw, first, count), part.fetch(part.vis, vis, first, count),
                       part.fetch(part.weight, weight, first, count), part.grid);
    }
  }
  for (const auto& part : parts_) part.gridder.exec.fence();
}

template <Precision Real, ExecutionSpace Exec>
GridTotals SplitWGridder<Real, Exec>::sum_into(const Grid<Real, Exec>& grid) {
  const detail::Region region("fringekit::SplitWGridder::sum_into");
  auto& home = parts_.front();
  const Exec& exec = home.gridder.exec;
  detail::require_shape("grid", grid, {home.gridder.shape.size, home.gridder.shape.size});

  GridTotals sum;
  for (auto& part : parts_) {
    const GridTotals totals = part.gridder.take_totals();
    sum.norm += totals.norm;
    sum.skipped += totals.skipped;
    // The first instance's grid is added first, and so is free to receive the others.
    if (&part != &home) Kokkos::deep_copy(exec, home.grid, part.grid);
    detail::add_grid<Real>(exec, home.grid, grid);
  }
  exec.fence();
  for (auto& part : parts_) part.clear();
  return sum;
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class SplitWGridder<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
