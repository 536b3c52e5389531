// FFTW transforms one row at a time and Kokkos shares out the rows, so the instance's own threads do the work.

#include <fftw3.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>
#include <vector>

#include "core/intrinsics.hpp"
#include "fringekit/core/launch.hpp"
#include "imaging/fft.hpp"

namespace fringekit::detail {
namespace {

/// Of FFTW's calls, only those that run a plan are safe among threads.
std::mutex planner_mutex;

fftwf_complex* cells(Complex<float>* row) { return reinterpret_cast<fftwf_complex*>(row); }
fftw_complex* cells(Complex<double>* row) { return reinterpret_cast<fftw_complex*>(row); }

fftwf_plan plan_row(int size, fftwf_complex* from, fftwf_complex* to, FftSign sign) {
  return fftwf_plan_dft_1d(size, from, to, static_cast<int>(sign), FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
}
fftw_plan plan_row(int size, fftw_complex* from, fftw_complex* to, FftSign sign) {
  return fftw_plan_dft_1d(size, from, to, static_cast<int>(sign), FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
}

void transform_row(fftwf_plan plan, fftwf_complex* from, fftwf_complex* to) { fftwf_execute_dft(plan, from, to); }
void transform_row(fftw_plan plan, fftw_complex* from, fftw_complex* to) { fftw_execute_dft(plan, from, to); }

/// This thread's room for a copy of a row. FFTW's plans that work in place allocate and copy too, but far more slowly.
template <class Real>
Complex<Real>* spare_row(Index length) {
  constexpr int cells_in_line = 64 / sizeof(Complex<Real>);
  thread_local std::vector<Packed<Complex<Real>, cells_in_line>> lines;
  if (std::ssize(lines) * cells_in_line < length) lines.resize(ceil_div(length, cells_in_line));
  return reinterpret_cast<Complex<Real>*>(lines.data());
}

void destroy(fftwf_plan plan) { fftwf_destroy_plan(plan); }
void destroy(fftw_plan plan) { fftw_destroy_plan(plan); }

template <class Real, class Exec>
void transpose(const Exec& exec, const Grid<Real, Exec>& grid) {
  constexpr Index block = 16;
  const auto size = static_cast<Index>(grid.extent(0));
  const Kokkos::RangePolicy<Exec, Kokkos::Schedule<Kokkos::Dynamic>> bands(exec, 0, ceil_div(size, block));
  Kokkos::parallel_for("fringekit::GridFft::transpose", bands, [&](Index band) {
    for (Index left = 0; left <= band * block; left += block) {
      for (Index row = band * block; row < std::min(size, (band + 1) * block); ++row) {
        for (Index column = left; column < std::min(row, left + block); ++column) {
          std::swap(grid(row, column), grid(column, row));
        }
      }
    }
  });
}

}  // namespace

template <class Real, class Exec>
struct RowFft<Real, Exec>::Plans {
  std::conditional_t<std::is_same_v<Real, float>, fftwf_plan, fftw_plan> minus, plus;
};

template <class Real, class Exec>
RowFft<Real, Exec>::RowFft(const Exec& exec, const Grid<Real, Exec>& rows, Index /*step*/)
    : exec_(exec), rows_(rows), plans_(std::make_unique<Plans>()) {
  // An even length gives every row the alignment of the first, as reusing its plan requires.
  const std::lock_guard lock(planner_mutex);
  const int length = rows.extent_int(1);
  plans_->minus = plan_row(length, cells(spare_row<Real>(length)), cells(rows.data()), FftSign::minus);
  plans_->plus = plan_row(length, cells(spare_row<Real>(length)), cells(rows.data()), FftSign::plus);
}

template <class Real, class Exec>
RowFft<Real, Exec>::~RowFft() {
  const std::lock_guard lock(planner_mutex);
  destroy(plans_->minus);
  destroy(plans_->plus);
}

template <class Real, class Exec>
void RowFft<Real, Exec>::transform(Index first, Index count, FftSign sign) {
  const auto plan = sign == FftSign::minus ? plans_->minus : plans_->plus;
  const Index length = rows_.extent_int(1);
  Kokkos::parallel_for("fringekit::RowFft::transform", Range<Exec>(exec_, first, first + count), [&](Index row) {
    Complex<Real>* const copy = spare_row<Real>(length);
    std::memcpy(cells(copy), cells(&rows_(row, 0)), length * sizeof(Complex<Real>));
    transform_row(plan, cells(copy), cells(&rows_(row, 0)));
  });
}

template <class Real, class Exec>
struct GridFft<Real, Exec>::Plan : RowFft<Real, Exec> {
  using RowFft<Real, Exec>::RowFft;
};

template <class Real, class Exec>
GridFft<Real, Exec>::GridFft(const Exec& exec, const Grid<Real, Exec>& grid)
    : exec_(exec), grid_(grid), plan_(std::make_unique<Plan>(exec, grid, 1)) {}

template <class Real, class Exec>
GridFft<Real, Exec>::~GridFft() = default;

template <class Real, class Exec>
void GridFft<Real, Exec>::forward() {
  for (int axis = 0; axis < 2; ++axis) {
    plan_->transform(0, grid_.extent_int(0), FftSign::minus);
    transpose<Real>(exec_, grid_);
  }
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) \
  template class RowFft<Real, Exec>;      \
  template class GridFft<Real, Exec>;
FRINGEKIT_INSTANTIATE(float, Kokkos::DefaultHostExecutionSpace)
FRINGEKIT_INSTANTIATE(double, Kokkos::DefaultHostExecutionSpace)
FRINGEKIT_FOR_SERIAL_SPACE(FRINGEKIT_INSTANTIATE, float)
FRINGEKIT_FOR_SERIAL_SPACE(FRINGEKIT_INSTANTIATE, double)

}  // namespace fringekit::detail
