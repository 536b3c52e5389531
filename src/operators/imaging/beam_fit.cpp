#include "operators/imaging/beam_fit.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "fringekit/astro/axes.hpp"

namespace fringekit::detail {
namespace {

/// Below this a lobe's skirts, which are far from Gaussian, would widen the fit.
constexpr double cutoff = 0.35;

/// Stands for a neighbour of the peak that is lower, where the pixels are too coarse to hold the lobe.
constexpr double least_value = 0.02;

struct Pixel {
  std::int64_t north;
  std::int64_t west;
  double value;
};

/// The peak, its neighbours, and every pixel above the cutoff that can be reached downhill from it.
std::vector<Pixel> main_lobe(const std::vector<double>& psf, std::int64_t size) {
  const std::int64_t half = size / 2;
  std::vector<bool> taken(psf.size());
  std::vector<Pixel> lobe{{0, 0, psf[half * size + half]}};
  taken[half * size + half] = true;
  for (std::size_t next = 0; next < lobe.size(); ++next) {
    const Pixel from = lobe[next];
    for (int step = 0; step < 9; ++step) {
      const std::int64_t north = from.north + step / 3 - 1, west = from.west + step % 3 - 1;
      if (std::max(std::abs(north), std::abs(west)) >= half) continue;
      const std::int64_t index = (half + north) * size + half + west;
      if (taken[index] || !(next == 0 || (psf[index] >= cutoff && psf[index] <= from.value))) continue;
      taken[index] = true;
      lobe.push_back({north, west, std::max(psf[index], least_value)});
    }
  }
  return lobe;
}

double determinant(const Vector3& a, const Vector3& b, const Vector3& c) {
  return dot(a, {b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0]});
}

}  // namespace

SynthesisedBeam fit_beam(const std::vector<double>& psf, std::int64_t size, double pixel_rad) {
  // Least squares for -log(psf) = a l^2 + 2 b l m + c m^2. Weights of psf^2 make it a fit to the values themselves.
  std::array<Vector3, 3> normal{};
  Vector3 target{};
  for (const Pixel& pixel : main_lobe(psf, size)) {
    const auto l = static_cast<double>(-pixel.west), m = static_cast<double>(pixel.north);
    const Vector3 terms{pixel.value * l * l, pixel.value * 2 * l * m, pixel.value * m * m};
    for (int row = 0; row < 3; ++row) {
      target[row] -= terms[row] * pixel.value * std::log(pixel.value);
      for (int column = 0; column < 3; ++column) normal[row][column] += terms[row] * terms[column];
    }
  }
  const double scale = determinant(normal[0], normal[1], normal[2]);
  const double a = determinant(target, normal[1], normal[2]) / scale;
  const double b = determinant(normal[0], target, normal[2]) / scale;
  const double c = determinant(normal[0], normal[1], target) / scale;

  const double mean = (a + c) / 2, spread = std::hypot((a - c) / 2, b);
  const double major = std::sqrt(std::log(16.0) / (mean - spread)), minor = std::sqrt(std::log(16.0) / (mean + spread));
  // A round lobe shows its width even in an image that it overfills; a ridge, as one baseline gives, does not.
  const auto side = static_cast<double>(size);
  if (!(major < side / 2 || (major < 4 * side && major < 10 * minor))) return {};
  return {major * pixel_rad, minor * pixel_rad, std::atan2(-2 * b, a - c) / 2};
}

}  // namespace fringekit::detail
