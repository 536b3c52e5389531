#pragma once

// The half of a Gridder that goes between the uv grid of one plane and the image.
//
// Only the grid's rows that hold samples are transformed along u, and only the image's rows along v. Those are
// transposed, transformed and multiplied by their phases a band at a time, unless `FusedColumns` can do it all at once.

#include "imaging/fft.hpp"
#include "imaging/fused_columns.hpp"
#include "imaging/sorted_samples.hpp"

namespace fringekit::detail {

template <class Real, class Exec>
class PlaneTransform {
 public:
  PlaneTransform(const Exec& exec, const GridDesign<Real>& design);

  static Index bytes(const GridDesign<Real>& design);

  const Grid<Real, Exec>& grid() const { return grid_; }

  /// Gridding: `clear_sum` once; for each plane `clear_grid`, fill it and `add_plane`; then `add_to_image`.
  void clear_sum();
  void clear_grid(const RowSpan& rows);
  void add_plane(const RowSpan& rows, double w);
  void add_to_image(const PlaneStack& stack, const Array<Real**, Exec>& image);

  /// Degridding: `take_image` once, and `make_plane` fills those rows of the grid.
  void take_image(const PlaneStack& stack, const Array<const Real**, Exec>& image);
  void make_plane(const RowSpan& rows, double w);

 private:
  void add_bands(const RowSpan& rows, double w);
  void fill_from_bands(const RowSpan& rows, double w);

  Exec exec_;
  const GridDesign<Real>& design_;
  Grid<Real, Exec> grid_;
  Array<Real**, Exec> sum_;      ///< The image, times the kernels' gains.
  Array<double*, Exec> scales_;  ///< What undoes the gains along u and v: for each row, then for each column.
  RowFft<Real, Exec> grid_fft_;
  std::optional<FusedColumns<Real, Exec>> fused_;
  Grid<Real, Exec> band_;  ///< (image row, v). It and its transforms are made only where there is no `fused_`.
  std::optional<RowFft<Real, Exec>> band_fft_;
};

}  // namespace fringekit::detail
