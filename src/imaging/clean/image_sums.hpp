#pragma once

// The small kernels that a Cleaner runs on whole images.

#include <numeric>

#include "core/background.hpp"
#include "fringekit/core/constants.hpp"
#include "imaging/clean/peak_list.hpp"
#include "imaging/pixel_loops.hpp"

namespace fringekit::detail {

/// Makes `sum` the root of the sum of its own square and `weight` times the square of `image`.
template <class Exec, class Real>
void add_in_quadrature(const Exec& exec, const Real* image, Real weight, const Array<Real**, Exec>& sum) {
  Real* const out = sum.data();
  const int size = sum.extent_int(0);
  for_each_pixel(
      "fringekit::Cleaner::add_in_quadrature", exec, size, size, KOKKOS_LAMBDA(int row, int column) {
        const Index at = Index{row} * size + column;
        out[at] = Kokkos::sqrt(out[at] * out[at] + weight * image[at] * image[at]);
      });
}

/// Copies a square image to every `stride`th of `to`.
template <class Exec, class Real>
void copy_strided(const Exec& exec, const Real* from, int side, Real* to, int stride) {
  for_each_pixel(
      "fringekit::Cleaner::copy_psf", exec, side, side, KOKKOS_LAMBDA(int row, int column) {
        const Index at = Index{row} * side + column;
        to[at * stride] = from[at];
      });
}

/// The peak of a PSF of side 2 `size` after it is convolved with a Gaussian of sum 1. It waits for the instance.
template <class Exec, class Real>
double smoothed_peak(const Exec& exec, const Real* psf, int size, double sigma) {
  const int reach = std::min(size - 1, static_cast<int>(std::ceil(6 * sigma))), side = 2 * reach + 1;
  const double rate = -0.5 / (sigma * sigma);
  double sum = 0;
  Kokkos::parallel_reduce(
      "fringekit::Cleaner::smoothed_peak", Range<Exec>(exec, 0, Index{side} * side),
      KOKKOS_LAMBDA(Index item, double& partial) {
        const Index down = item / side - reach, across = item % side - reach;
        partial += psf[(size + down) * 2 * size + size + across] *
                   Kokkos::exp(rate * static_cast<double>(down * down + across * across));
      },
      sum);
  return sum / (2 * pi * sigma * sigma);
}

/// The mean of a PSF's squared pixels over its middle, which is as large as the image. It waits for the instance.
template <class Exec, class Real>
double mean_square(const Exec& exec, const Real* psf, Index size) {
  double sum = 0;
  Kokkos::parallel_reduce(
      "fringekit::Cleaner::mean_square", Range<Exec>(exec, 0, size * size),
      KOKKOS_LAMBDA(Index item, double& partial) {
        const double value = psf[(item / size + size / 2) * 2 * size + item % size + size / 2];
        partial += value * value;
      },
      sum);
  return sum / static_cast<double>(size * size);
}

/// The greatest strength, or -1 if every pixel is masked. It waits for the instance.
template <class Exec, class Real>
double peak_of(const Exec& exec, const Candidates<Real, Exec>& candidates) {
  Real peak = -1;
  Kokkos::parallel_reduce(
      "fringekit::Cleaner::find_peak", candidates.items(exec),
      KOKKOS_LAMBDA(Index item, Real & largest) {
        Real own = largest;
        candidates.visit(item, [&own](ListedPixel /*pixel*/, Real strength) { own = math::max(own, strength); });
        largest = own;
      },
      Kokkos::Max<Real>(peak));
  return std::max<double>(peak, -1);
}

/// Allows every scale where `mask` is not 0, or everywhere if it is null. Returns whether it allowed any pixel.
template <class Exec>
bool allow_pixels(const Exec& exec, const std::uint8_t* mask, const Array<ScaleBits*, Exec>& allowed) {
  Index count = 0;
  Kokkos::parallel_reduce(
      "fringekit::Cleaner::allow_pixels", Range<Exec>(exec, 0, static_cast<Index>(allowed.size())),
      KOKKOS_LAMBDA(Index at, Index & partial) {
        const bool is_allowed = mask == nullptr || mask[at] != 0;
        allowed(at) = is_allowed ? 0xffff : 0;
        partial += is_allowed ? 1 : 0;
      },
      count);
  return count > 0;
}

/// The noise is estimated from this many pixels, which gives it to a quarter of a percent.
inline constexpr Index most_noise_samples = Index{1} << 18;

/// Measures pixels that are spread evenly over a square image, or all of a small one. The scatter is NaN if one of them
/// is not finite. It waits for the instance.
template <class Exec, class Real>
Background sample_background(const Exec& exec, const Array<Real**, Exec>& image, const Array<double*, Exec>& room) {
  const auto pixels = static_cast<Index>(image.size());
  // A step that shared a factor with the width would visit only some of the columns.
  Index step = ceil_div(pixels, most_noise_samples);
  while (std::gcd(step, pixels) > 1) ++step;
  const Index count = ceil_div(pixels, step);
  Kokkos::parallel_for(
      "fringekit::Cleaner::sample_pixels", Range<Exec>(exec, 0, count),
      KOKKOS_LAMBDA(Index k) { room(k) = image.data()[k * step]; });
  std::vector<double> samples = download(exec, room.data(), count);
  if (!std::ranges::all_of(samples, [](double pixel) { return std::isfinite(pixel); })) return {0, std::nan("")};
  return background_of(std::move(samples));
}

}  // namespace fringekit::detail
