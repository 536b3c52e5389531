#include "imaging/fused_columns.hpp"

#include "core/teams.hpp"

namespace fringekit::detail {
namespace {

/// The cells that the teams on one multiprocessor have between them.
constexpr int longest_column = 12288;

/// A team takes as many neighbouring columns as an `FftCell` has lanes.
template <class Real, bool ToImage, int Resident>
struct TransformColumns {
  using Cell = FftCell<Real>;
  static constexpr int resident = Resident;
  static constexpr int threads = 768 / Resident;
  using Scratch = Cell[longest_column / Resident];

  TeamFft<Real, threads> fft;
  ImageField field;
  double w;
  Complex<Real>* grid;
  Real* image;
  int cells_u;
  int cells_v;
  RowSpan rows;
  int first_down;  ///< Of the first team, from the image's centre.

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, Scratch& scratch) const {
    const int down = first_down + team.league_rank() * Cell::lanes;
    Complex<Real>* const column = grid + (down < 0 ? down + cells_u : down);
    const auto cell_at = [&](int v) { return reinterpret_cast<Cell*>(column + Index{v} * cells_u); };
    const auto is_used = [&](int v) { return v >= rows.first && v < rows.first + rows.count; };
    await_previous_kernel();
    if constexpr (ToImage) {
      const auto load = [&](int v) FRINGEKIT_INLINED { return is_used(v) ? load_once(cell_at(v)) : Cell{}; };
      fft.gather(team, scratch, load, [&](int index, const Cell& cell) FRINGEKIT_INLINED {
        // No other thread adds to this pixel. An atomic only saves waiting for its old value.
        for_pixels(down, index, [&](int lane, Real& pixel, const math::SinCos<Real>& phasor) FRINGEKIT_INLINED {
          Kokkos::atomic_add(&pixel, cell.at[lane][0] * phasor.cos - cell.at[lane][1] * phasor.sin);
        });
      });
    } else {
      // The exponent's sign is turned by conjugating at both ends.
      const auto load = [&](int index) FRINGEKIT_INLINED {
        Cell cell{};
        for_pixels(down, index, [&](int lane, Real pixel, const math::SinCos<Real>& phasor) FRINGEKIT_INLINED {
          cell.at[lane][0] = pixel * phasor.cos;
          cell.at[lane][1] = pixel * phasor.sin;
        });
        return cell;
      };
      fft.scatter(team, scratch, load, [&](int v, Cell cell) FRINGEKIT_INLINED {
        for (int lane = 0; lane < Cell::lanes; ++lane) cell.at[lane][1] = -cell.at[lane][1];
        if (is_used(v)) *cell_at(v) = cell;
      });
    }
  }

  /// Calls `body(lane, pixel, phasor)` for those lanes of the transform's cell `index` that lie in the image.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_pixels(int down, int index, const Body& body) const {
    const int across = 2 * index < cells_v ? index : index - cells_v, column = across + field.columns / 2;
    if (column < 0 || column >= field.columns) return;
    FRINGEKIT_UNROLL
    for (int lane = 0; lane < Cell::lanes; ++lane) {
      const int row = down + lane + field.rows / 2;
      if (row < 0 || row >= field.rows) continue;
      body(lane, image[Index{row} * field.columns + column], series_phasor<Real>(w * field.depth(down + lane, across)));
    }
  }
};

}  // namespace

template <class Real, class Exec>
bool FusedColumns<Real, Exec>::suits(const GridDesign<Real>& design) {
  return launches_early<Exec> && design.cells_v % 64 == 0 && design.cells_v <= longest_column;
}

template <class Real, class Exec>
FusedColumns<Real, Exec>::FusedColumns(const Exec& exec, const ImageField& field, const Grid<Real, Exec>& grid,
                                       const Array<Real**, Exec>& image)
    : exec_(exec), field_(field), grid_(grid), image_(image) {
  const TeamFftTables<Real> tables(grid.extent_int(0));
  passes_ = tables.passes;
  twiddles_ = upload(exec, "fringekit::Gridder::twiddles", tables.twiddles);
  first_indices_ = upload(exec, "fringekit::Gridder::first_indices", tables.first_indices);
}

template <class Real, class Exec>
template <bool ToImage>
void FusedColumns<Real, Exec>::launch([[maybe_unused]] const RowSpan& rows, [[maybe_unused]] double w) const {
  if constexpr (launches_early<Exec>) {
    constexpr int lanes = FftCell<Real>::lanes;
    const int centre = field_.rows / 2, above = static_cast<int>(ceil_div(centre, lanes));
    const int teams = above + static_cast<int>(ceil_div(field_.rows - centre, lanes)), cells_v = grid_.extent_int(0);
    const auto launch_for = [&](auto resident) {
      launch_early(
          "fringekit::Gridder::transform_columns", exec_, teams,
          TransformColumns<Real, ToImage, decltype(resident)::value>{{passes_, twiddles_.data(), first_indices_.data()},
                                                                     field_,
                                                                     w,
                                                                     grid_.data(),
                                                                     image_.data(),
                                                                     grid_.extent_int(1),
                                                                     cells_v,
                                                                     rows,
                                                                     -above * lanes});
    };
    if (4 * cells_v <= longest_column) return launch_for(std::integral_constant<int, 4>{});
    if (2 * cells_v <= longest_column) return launch_for(std::integral_constant<int, 2>{});
    launch_for(std::integral_constant<int, 1>{});
  }
}

template <class Real, class Exec>
void FusedColumns<Real, Exec>::add_to_image(const RowSpan& rows, double w) const {
  launch<true>(rows, w);
}

template <class Real, class Exec>
void FusedColumns<Real, Exec>::fill_grid(const RowSpan& rows, double w) const {
  launch<false>(rows, w);
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class FusedColumns<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit::detail
