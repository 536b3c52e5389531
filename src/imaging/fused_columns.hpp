#pragma once

// Goes between the columns of a grid, whose rows are transformed apart, and the rows of the image in one kernel: the
// transposition, the transform along v and the plane's phases. That moves a quarter of the bytes that three passes do,
// but a whole column must fit a team's scratch.

#include "imaging/sorted_samples.hpp"
#include "imaging/team_fft.hpp"

namespace fringekit::detail {

template <class Real, class Exec>
class FusedColumns {
 public:
  /// Whether the device has the scratch for this design.
  static bool suits(const GridDesign<Real>& design);

  /// `image` is the image times the kernels' gains.
  FusedColumns(const Exec& exec, const ImageField& field, const Grid<Real, Exec>& grid,
               const Array<Real**, Exec>& image);

  /// Adds to the image what these rows of the grid give in the plane at `w`.
  void add_to_image(const RowSpan& rows, double w) const;

  /// Sets the cells of these rows whose columns stand for rows of the image. It may set their neighbours to 0.
  void fill_grid(const RowSpan& rows, double w) const;

 private:
  template <bool ToImage>
  void launch(const RowSpan& rows, double w) const;

  Exec exec_;
  ImageField field_;
  Grid<Real, Exec> grid_;
  Array<Real**, Exec> image_;
  std::vector<FftPass> passes_;
  Array<Complex<Real>*, Exec> twiddles_;
  Array<int*, Exec> first_indices_;
};

}  // namespace fringekit::detail
