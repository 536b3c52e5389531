#pragma once

// The seam to the FFT libraries: fft_fftw.cpp serves the host's execution spaces, and fft_device.cpp a GPU.

#include <algorithm>
#include <limits>
#include <memory>

#include "core/backends.hpp"

namespace fringekit::detail {

/// The smallest length of `least` or more whose transform is quick. It is a multiple of 16.
inline int quick_fft_length(double least) {
  int best = std::numeric_limits<int>::max();
  for (const int odd : {1, 3, 5, 7, 9, 25, 27, 45}) {
    int length = 16 * odd;
    while (length < least) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

/// The unscaled transform with exp(-2 pi i ...) of one square grid of even side, in place.
template <class Real, class Exec>
class GridFft {
 public:
  GridFft(const Exec& exec, const Grid<Real, Exec>& grid);
  ~GridFft();

  /// A GPU's work area is as large as the grid for the sizes that w_grid_size gives.
  static Index scratch_bytes(Index size) { return is_host<Exec> ? 0 : size * size * Index{sizeof(Complex<Real>)}; }

  /// Queues the transform on the instance.
  void forward();

 private:
  struct Plan;

  Exec exec_;
  Grid<Real, Exec> grid_;
  std::unique_ptr<Plan> plan_;
};

/// The sign of a transform's exponent.
enum class FftSign { minus = -1, plus = 1 };

/// Unscaled transforms along the rows of one array, in place. Its rows have an even length, and their count is a
/// multiple of `step`.
template <class Real, class Exec>
class RowFft {
 public:
  RowFft(const Exec& exec, const Grid<Real, Exec>& rows, Index step);
  ~RowFft();

  /// A GPU's work area is at most as large as the rows of one call.
  static Index scratch_bytes(Index rows, Index length, Index step) {
    return is_host<Exec> ? 0 : std::min(rows, step << (plan_sizes - 1)) * length * Index{sizeof(Complex<Real>)};
  }

  /// Queues the transforms of `count` rows from `first`. Fewer than `step` rows beside them may be transformed too.
  void transform(Index first, Index count, FftSign sign);

 private:
  /// A GPU's plan is for a fixed count of rows: 1, 2 or 4 steps.
  static constexpr int plan_sizes = 3;

  struct Plans;

  Exec exec_;
  Grid<Real, Exec> rows_;
  std::unique_ptr<Plans> plans_;
};

}  // namespace fringekit::detail
