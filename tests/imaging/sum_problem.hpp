#pragma once

// A case of the sums between samples and pixels, its exact answers, and a Gridder's.

#include <cmath>
#include <random>

#include "fringekit/core/constants.hpp"
#include "fringekit/imaging/gridder.hpp"
#include "validation/arrays.hpp"

namespace fringekit::test {

struct SumProblem {
  using Visibilities = std::vector<std::complex<double>>;

  ImageGeometry geometry;
  ImageShape shape;
  std::vector<double> uvw_m;
  std::vector<double> frequency_hz{light_speed_m_per_s};
  std::vector<double> weight;  ///< These two may be empty.
  std::vector<int> mask;
  Visibilities vis;
  std::vector<double> image;

  Index rows() const { return std::ssize(uvw_m) / 3; }
  Index channels() const { return std::ssize(frequency_hz); }

  /// Noise that is exact in single precision.
  void fill_with_noise(std::mt19937& generator) {
    std::normal_distribution<float> normal;
    vis.resize(rows() * channels());
    for (auto& value : vis) value = {normal(generator), normal(generator)};
    image.resize(shape.rows * shape.columns);
    for (double& value : image) value = normal(generator);
  }

  /// weight exp(i phase) / n, with the phase found in long double.
  std::complex<double> term(Index sample, Index pixel) const {
    if (!mask.empty() && mask[sample] == 0) return 0;
    const long double flip = geometry.flip_v ? -1 : 1;
    const Index down = pixel / shape.columns - shape.rows / 2, across = pixel % shape.columns - shape.columns / 2;
    const long double l = geometry.centre_l + static_cast<long double>(down) * geometry.pixel_l;
    const long double m = flip * geometry.centre_m + static_cast<long double>(across) * geometry.pixel_m;
    const long double n = std::sqrt(1 - l * l - m * m);
    const double* const uvw = &uvw_m[sample / channels() * 3];
    const long double turns = (uvw[0] * l + flip * uvw[1] * m + uvw[2] * (l * l + m * m) / (1 + n)) *
                              frequency_hz[sample % channels()] / light_speed_m_per_s;
    const double scale = (weight.empty() ? 1 : weight[sample]) / (geometry.divide_by_n ? static_cast<double>(n) : 1);
    return std::polar(scale, 2 * pi * static_cast<double>(turns - std::rint(static_cast<double>(turns))));
  }

  std::vector<double> exact_image() const {
    std::vector<double> sums(image.size());
    for (Index sample = 0; sample < std::ssize(vis); ++sample) {
      if (!mask.empty() && mask[sample] == 0) continue;
      for (Index pixel = 0; pixel < std::ssize(sums); ++pixel)
        sums[pixel] += (vis[sample] * term(sample, pixel)).real();
    }
    return sums;
  }

  Visibilities exact_vis() const {
    Visibilities sums(vis.size());
    for (Index pixel = 0; pixel < std::ssize(image); ++pixel) {
      if (image[pixel] == 0) continue;
      for (Index sample = 0; sample < std::ssize(sums); ++sample) {
        sums[sample] += image[pixel] * std::conj(term(sample, pixel));
      }
    }
    return sums;
  }
};

template <class Real, class Exec>
struct GridderRun {
  GridderRun(const SumProblem& problem, const GridderOptions& options)
      : gridder(Exec{}, problem.geometry, problem.shape, options),
        sampling(sampling_of(problem)),
        vis(to_device<Complex<Real>**, Exec>(problem.vis, problem.rows(), problem.channels())),
        image(to_device<Real**, Exec>(problem.image, problem.shape.rows, problem.shape.columns)),
        vis_out("vis", problem.rows(), problem.channels()),
        image_out("image", problem.shape.rows, problem.shape.columns) {
    gridder.set_sampling(sampling);
  }

  static Sampling<Real, Exec> sampling_of(const SumProblem& problem) {
    const Index rows = problem.rows(), channels = problem.channels();
    return {to_device<double**, Exec>(problem.uvw_m, rows, 3), to_device<double*, Exec>(problem.frequency_hz, channels),
            to_device<Real**, Exec>(problem.weight, problem.weight.empty() ? 0 : rows, channels),
            to_device<std::uint8_t**, Exec>(problem.mask, problem.mask.empty() ? 0 : rows, channels)};
  }

  std::vector<double> grid() {
    Kokkos::deep_copy(image_out, NAN);
    gridder.grid(vis, image_out);
    return to_host<double>(image_out);
  }

  SumProblem::Visibilities degrid() {
    Kokkos::deep_copy(vis_out, Complex<Real>(NAN));
    gridder.degrid(image, vis_out);
    return to_host<std::complex<double>>(vis_out);
  }

  Gridder<Real, Exec> gridder;
  Sampling<Real, Exec> sampling;
  Array<Complex<Real>**, Exec> vis;
  Array<Real**, Exec> image;
  Array<Complex<Real>**, Exec> vis_out;
  Array<Real**, Exec> image_out;
};

}  // namespace fringekit::test
