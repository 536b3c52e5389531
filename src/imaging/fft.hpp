#pragma once

// The seam to the FFT libraries: fft_fftw.cpp serves the host's execution spaces, and fft_cufft.cpp CUDA.

#include <memory>

#include "core/backends.hpp"

namespace fringekit::detail {

/// The unscaled transform with exp(-2 pi i ...) of one square grid of even side, in place.
template <class Real, class Exec>
class GridFft {
 public:
  GridFft(const Exec& exec, const Grid<Real, Exec>& grid);
  ~GridFft();

  /// cuFFT's work area is as large as the grid for the sizes that w_grid_size gives.
  static Index scratch_bytes(Index size) { return is_host<Exec> ? 0 : size * size * Index{sizeof(Complex<Real>)}; }

  /// Queues the transform on the instance.
  void forward();

 private:
  struct Plan;

  Exec exec_;
  Grid<Real, Exec> grid_;
  std::unique_ptr<Plan> plan_;
};

}  // namespace fringekit::detail
