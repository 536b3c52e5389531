#include "fringekit/imaging/w_kernels.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "core/backends.hpp"
#include "fringekit/core/detail/checks.hpp"
#include "imaging/w_design.hpp"
#include "imaging/w_table.hpp"

namespace fringekit {
namespace detail {
namespace {

/// Neighbouring planes of one support, which are filled together.
struct PlaneRun {
  Index first_plane;
  Index planes;
  Index support;
  int oversample;

  KOKKOS_INLINE_FUNCTION Index width() const { return 2 * support + 1; }
  KOKKOS_INLINE_FUNCTION Index quadrant_side() const { return support * oversample + offset_count(oversample); }

  /// Points along the screen's half-width. The sum over them repeats the kernel every twice as many cells.
  KOKKOS_INLINE_FUNCTION Index nodes() const { return support + 8; }

  /// A double, as a table that is to be refused can have more than an Index holds.
  double values() const {
    return static_cast<double>(planes) * std::pow(static_cast<double>(offset_count(oversample) * width()), 2);
  }

  double scratch_bytes() const {
    const auto side = static_cast<double>(quadrant_side()), count = static_cast<double>(nodes());
    return count * (side * sizeof(double) + static_cast<double>(planes) * (count + side) * sizeof(Complex<double>));
  }
};

template <class SupportOf>
std::vector<PlaneRun> plane_runs(Index planes, int oversample, const SupportOf& support_of) {
  std::vector<PlaneRun> runs;
  for (Index plane = 0; plane < planes; ++plane) {
    const Index support = support_of(plane);
    if (runs.empty() || runs.back().support != support) runs.push_back({plane, 0, support, oversample});
    ++runs.back().planes;
  }
  return runs;
}

std::vector<PlaneRun> plane_runs(const WDesign& design) {
  return plane_runs(design.planes, design.oversample, [&](Index plane) { return design.support(plane); });
}

double total_values(const std::vector<PlaneRun>& runs) {
  double values = 0;
  for (const PlaneRun& run : runs) values += run.values();
  return values;
}

double most_scratch_bytes(const std::vector<PlaneRun>& runs) {
  double bytes = 0;
  for (const PlaneRun& run : runs) bytes = std::max(bytes, run.scratch_bytes());
  return bytes;
}

template <class Real, class Exec>
std::shared_ptr<WTable<Real, Exec>> allocate_table(const Exec& exec, const std::vector<PlaneRun>& runs,
                                                   double w_scale) {
  if (total_values(runs) > static_cast<double>(max_w_table_values)) {
    throw InputError("the W-projection kernels would hold 2^32 values or more; take fewer planes or samples to a cell");
  }
  auto table = std::make_shared<WTable<Real, Exec>>();
  table->oversample = runs.front().oversample;
  table->w_scale = w_scale;
  std::vector<WPlane> planes;
  Index values = 0;
  for (const PlaneRun& run : runs) {
    for (Index k = 0; k < run.planes; ++k) {
      planes.push_back({static_cast<std::uint32_t>(values), static_cast<int>(run.support)});
      table->support.push_back(static_cast<int>(run.support));
      values += static_cast<Index>(run.values()) / run.planes;
    }
  }
  const Index offsets = offset_count(table->oversample);
  table->planes = upload(exec, "fringekit::WKernels::planes", planes);
  table->values = allocate<Complex<Real>*>(exec, "fringekit::WKernels::values", values);
  table->block_sums = allocate<double*>(exec, "fringekit::WKernels::block_sums", planes.size() * offsets * offsets);
  return table;
}

/// Fills a run's blocks from `quadrant(plane within the run, iv, iu)`.
template <class Real, class Exec, class Quadrant>
void fill_blocks(const Exec& exec, const WTable<Real, Exec>& table, const PlaneRun& run, const Quadrant& quadrant) {
  const auto planes = table.planes;
  const auto values = table.values;
  const auto width = static_cast<std::uint32_t>(run.width());
  const auto offsets = static_cast<std::uint32_t>(offset_count(run.oversample));
  Kokkos::parallel_for(
      "fringekit::WKernels::fill_blocks", Range<Exec>(exec, 0, static_cast<Index>(run.values())),
      KOKKOS_LAMBDA(Index value) {
        const auto place = static_cast<std::uint32_t>(value);
        const std::uint32_t row = place / width, block = row / width;
        const Index iu = block % offsets + (place % width - run.support) * run.oversample;
        const Index iv = block / offsets % offsets + (row % width - run.support) * run.oversample;
        values(planes(run.first_plane).first_value + value) =
            quadrant(block / offsets / offsets, math::max(iv, -iv), math::max(iu, -iu));
      });
}

template <class Real, class Exec>
void sum_blocks(const Exec& exec, const WTable<Real, Exec>& table) {
  using Teams = Kokkos::TeamPolicy<Exec>;
  const auto planes = table.planes;
  const auto values = table.values;
  const auto sums = table.block_sums;
  const Index blocks = offset_count(table.oversample) * offset_count(table.oversample);
  Kokkos::parallel_for(
      "fringekit::WKernels::sum_blocks", Teams(exec, static_cast<int>(planes.size()), is_host<Exec> ? 1 : 256),
      KOKKOS_LAMBDA(const typename Teams::member_type& team) {
        const WPlane plane = planes(team.league_rank());
        const Index area = Index{2 * plane.support + 1} * (2 * plane.support + 1);
        for (Index block = 0; block < blocks; ++block) {
          const Complex<Real>* const first = &values(plane.first_value + block * area);
          double sum = 0;
          Kokkos::parallel_reduce(
              Kokkos::TeamThreadRange(team, area), [&](Index k, double& part) { part += first[k].real(); }, sum);
          if (team.team_rank() == 0) sums(team.league_rank() * blocks + block) = sum;
        }
      });
}

template <class Real, class Exec>
struct GivenQuadrant {
  Array<const Complex<Real>***, Exec> quadrants;
  Index first_plane;

  KOKKOS_INLINE_FUNCTION Complex<Real> operator()(Index plane, Index iv, Index iu) const {
    return quadrants(first_plane + plane, iv, iu);
  }
};

/// Finishes the transform of a screen whose v axis is done.
template <class Real, class Exec>
struct TransformedQuadrant {
  Array<Complex<double>***, Exec> half_done;  ///< (plane, iv, node).
  Array<double**, Exec> cosines;              ///< (node, sample).

  KOKKOS_INLINE_FUNCTION Complex<Real> operator()(Index plane, Index iv, Index iu) const {
    Complex<double> sum = 0;
    for (std::size_t x = 0; x < cosines.extent(0); ++x) sum += half_done(plane, iv, x) * cosines(x, iu);
    return {static_cast<Real>(sum.real()), static_cast<Real>(sum.imag())};
  }
};

/// A kernel is the transform of its screen, the taper times the w term. Both are even and only a few samples are
/// wanted, so two cosine sums by the midpoint rule cost far less than a padded FFT.
template <class Real, class Exec>
void make_run(const Exec& exec, const WDesign& design, const PlaneRun& run, Complex<double>* scratch,
              const WTable<Real, Exec>& table) {
  const Index nodes = run.nodes(), side = run.quadrant_side();
  const double step = 1 / static_cast<double>(nodes);
  const Array<Complex<double>***, Exec> screens(scratch, run.planes, nodes, nodes);
  const Array<Complex<double>***, Exec> half_done(screens.data() + screens.size(), run.planes, side, nodes);
  const Array<double**, Exec> cosines(reinterpret_cast<double*>(half_done.data() + half_done.size()), nodes, side);

  Kokkos::parallel_for(
      "fringekit::WKernels::cosines", Range<Exec>(exec, 0, cosines.size()), KOKKOS_LAMBDA(Index k) {
        const Index node = k / side, sample = k % side;
        const double x = (static_cast<double>(node) + 0.5) * step;
        cosines(node, sample) =
            step * w_taper(x) * math::sincospi(x * static_cast<double>(sample) / run.oversample).cos;
      });
  Kokkos::parallel_for(
      "fringekit::WKernels::screens", Range<Exec>(exec, 0, screens.size()), KOKKOS_LAMBDA(Index k) {
        const Index plane = k / nodes / nodes, y = k / nodes % nodes, x = k % nodes;
        const auto p = static_cast<double>(run.first_plane + plane);
        const double w = design.w_scale > 0 ? p * p / design.w_scale : 0;
        const double l = (static_cast<double>(x) + 0.5) * step * design.edge_l;
        const double m = (static_cast<double>(y) + 0.5) * step * design.edge_l;
        screens(plane, y, x) = math::phasor<double>(w * design.n_minus_one(l * l + m * m));
      });
  Kokkos::parallel_for(
      "fringekit::WKernels::transform_v", Range<Exec>(exec, 0, half_done.size()), KOKKOS_LAMBDA(Index k) {
        const Index plane = k / nodes / side, iv = k / nodes % side, x = k % nodes;
        Complex<double> sum = 0;
        for (Index y = 0; y < nodes; ++y) sum += screens(plane, y, x) * cosines(y, iv);
        half_done(plane, iv, x) = sum;
      });
  fill_blocks(exec, table, run, TransformedQuadrant<Real, Exec>{half_done, cosines});
}

}  // namespace
}  // namespace detail

template <Precision Real, ExecutionSpace Exec>
WKernels<Real, Exec>::WKernels(const Exec& exec, const SquareField& field, double max_w,
                               const WKernelOptions& options) {
  const detail::Region region("fringekit::WKernels");
  const detail::WDesign design(field, max_w, options);
  const auto runs = detail::plane_runs(design);
  const auto table = detail::allocate_table<Real>(exec, runs, design.w_scale);
  table->field = field;
  const auto scratch = detail::allocate<Complex<double>*>(
      exec, "fringekit::WKernels::scratch", std::ceil(detail::most_scratch_bytes(runs) / sizeof(Complex<double>)));
  for (const detail::PlaneRun& run : runs) detail::make_run(exec, design, run, scratch.data(), *table);
  detail::sum_blocks(exec, *table);
  exec.fence();
  table_ = table;
}

template <Precision Real, ExecutionSpace Exec>
WKernels<Real, Exec>::WKernels(const Exec& exec, const Array<const Complex<Real>***, Exec>& quadrants,
                               const std::vector<int>& support, int oversample, double w_scale) {
  const detail::Region region("fringekit::WKernels");
  const auto planes = static_cast<Index>(support.size());
  detail::require_oversample(oversample);
  if (!std::isfinite(w_scale)) throw InputError("w_scale must be finite");
  if (planes == 0) throw InputError("support is empty; expected one plane or more");
  detail::require_shape("quadrants", quadrants, {planes, detail::any_extent, detail::any_extent});
  const auto runs = detail::plane_runs(planes, oversample, [&](Index plane) { return support[plane]; });
  const auto side = static_cast<Index>(std::min(quadrants.extent(1), quadrants.extent(2)));
  for (const detail::PlaneRun& run : runs) {
    const std::string subject = "support[" + std::to_string(run.first_plane) + "] is " + std::to_string(run.support);
    if (run.support < 0) throw InputError(subject + "; expected 0 or more");
    if (run.quadrant_side() > side) {
      throw ShapeError(subject + ", which needs " + std::to_string(run.quadrant_side()) +
                       " samples on each axis, but quadrants has " + std::to_string(side));
    }
  }

  const auto table = detail::allocate_table<Real>(exec, runs, w_scale);
  for (const detail::PlaneRun& run : runs) {
    detail::fill_blocks(exec, *table, run, detail::GivenQuadrant<Real, Exec>{quadrants, run.first_plane});
  }
  detail::sum_blocks(exec, *table);
  exec.fence();
  table_ = table;
}

template <Precision Real, ExecutionSpace Exec>
Index WKernels<Real, Exec>::bytes(const SquareField& field, double max_w, const WKernelOptions& options) {
  const detail::WDesign design(field, max_w, options);
  const auto runs = detail::plane_runs(design);
  const Index offsets = detail::offset_count(design.oversample);
  const auto plane_bytes = static_cast<double>(sizeof(detail::WPlane) + offsets * offsets * sizeof(double));
  const double total = detail::total_values(runs) * sizeof(Complex<Real>) + detail::most_scratch_bytes(runs) +
                       sizeof(Complex<double>) + static_cast<double>(design.planes) * plane_bytes;
  return static_cast<Index>(std::min(total, 1e18));
}

template <Precision Real, ExecutionSpace Exec>
const std::vector<int>& WKernels<Real, Exec>::support() const {
  return table_->support;
}

template <Precision Real, ExecutionSpace Exec>
int WKernels<Real, Exec>::oversample() const {
  return table_->oversample;
}

template <Precision Real, ExecutionSpace Exec>
double WKernels<Real, Exec>::w_scale() const {
  return table_->w_scale;
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class WKernels<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
