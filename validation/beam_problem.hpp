#pragma once

// A beam cube's inputs as plain host data, a direct interpolation, and their way through the public API.

#include <algorithm>
#include <array>

#include "fringekit/beam/cube.hpp"
#include "validation/arrays.hpp"

namespace fringekit::test {

/// Tables are flat, in C order, and shaped as in `BeamPointing`.
struct BeamProblem {
  BeamCubeAxes axes;
  Index times = 0;
  Index antennas = 0;
  std::vector<std::complex<double>> cube;
  std::vector<double> source_lm;
  std::vector<double> frequency_hz;
  std::vector<double> parallactic_angle_rad;
  std::vector<double> pointing_error;
  std::vector<double> antenna_scaling;

  Index planes() const { return static_cast<Index>(axes.frequency_hz.size()); }
  Index channels() const { return static_cast<Index>(frequency_hz.size()); }
  Index sources() const { return static_cast<Index>(source_lm.size()) / 2; }
};

/// The result at one flat index of (source, time, antenna, channel, correlation).
inline std::complex<double> direct_beam_sample(const BeamProblem& problem, Index index) {
  const BeamCubeAxes& axes = problem.axes;
  const Index channels = problem.channels(), per_source = problem.times * problem.antennas * channels;
  const Index source = index / axes.correlations / per_source, within = index / axes.correlations % per_source;
  const Index of_antenna = within % (problem.antennas * channels);

  const double frequency = problem.frequency_hz[within % channels];
  const double inside = std::clamp(frequency, axes.frequency_hz.front(), axes.frequency_hz.back());
  Index plane = 0;
  while (axes.frequency_hz[plane + 1] < inside) ++plane;
  const double* const bracket = &axes.frequency_hz[plane];

  std::array<double, 2> lm{}, scaling{1, 1};
  for (int k = 0; k < 2; ++k) {
    lm[k] = frequency / inside * problem.source_lm[2 * source + k];
    if (!problem.pointing_error.empty()) lm[k] += problem.pointing_error[2 * within + k];
    if (!problem.antenna_scaling.empty()) scaling[k] = problem.antenna_scaling[2 * of_antenna + k];
  }
  const auto turned = std::complex(lm[0], lm[1]) * std::polar(1.0, problem.parallactic_angle_rad[within / channels]);
  const auto place = [](double value, double first, double last, Index samples) {
    return std::clamp((value - first) / (last - first), 0.0, 1.0) * static_cast<double>(samples - 1);
  };
  const double at[3] = {place(scaling[0] * turned.real(), axes.l_first, axes.l_last, axes.l_samples),
                        place(scaling[1] * turned.imag(), axes.m_first, axes.m_last, axes.m_samples),
                        static_cast<double>(plane) + (inside - bracket[0]) / (bracket[1] - bracket[0])};
  const Index extents[3] = {axes.l_samples, axes.m_samples, problem.planes()};

  std::complex<double> sum;
  double modulus = 0;
  for (int corner = 0; corner < 8; ++corner) {
    Index cell = 0;
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const Index sample = static_cast<Index>(at[axis]) + (corner >> axis & 1);
      weight *= 1 - std::abs(at[axis] - static_cast<double>(sample));
      cell = cell * extents[axis] + std::min(sample, extents[axis] - 1);
    }
    const auto value = problem.cube[cell * axes.correlations + index % axes.correlations];
    sum += weight * value;
    modulus += weight * std::abs(value);
  }
  return sum == 0.0 ? 0 : modulus * (sum / std::abs(sum));
}

template <class Real, class Exec>
struct DeviceBeam {
  BeamCube<const Real, Exec> cube;
  Array<const double**, Exec> source_lm;
  BeamPointing<Exec> pointing;
  BeamSamples<Real, Exec> samples;

  explicit DeviceBeam(const BeamProblem& problem)
      : cube(to_device<Complex<Real>****, Exec>(problem.cube, problem.axes.l_samples, problem.axes.m_samples,
                                                problem.planes(), problem.axes.correlations)),
        source_lm(to_device<double**, Exec>(problem.source_lm, problem.sources(), 2)),
        samples("samples", problem.sources(), problem.times, problem.antennas, problem.channels(),
                problem.axes.correlations) {
    const Index times = problem.times, antennas = problem.antennas, channels = problem.channels();
    pointing.frequency_hz = to_device<double*, Exec>(problem.frequency_hz, channels);
    pointing.parallactic_angle_rad = to_device<double**, Exec>(problem.parallactic_angle_rad, times, antennas);
    if (!problem.pointing_error.empty()) {
      pointing.pointing_error = to_device<double****, Exec>(problem.pointing_error, times, antennas, channels, 2);
    }
    if (!problem.antenna_scaling.empty()) {
      pointing.antenna_scaling = to_device<double***, Exec>(problem.antenna_scaling, antennas, channels, 2);
    }
  }

  void interpolate(BeamInterpolator<Real, Exec>& plan) const {
    plan.set_cube(cube);
    plan.sample(source_lm, pointing, samples);
  }
};

template <class Real, class Exec>
std::vector<std::complex<double>> interpolate(const BeamProblem& problem) {
  BeamInterpolator<Real, Exec> plan(Exec{}, problem.axes);
  const DeviceBeam<Real, Exec> arrays(problem);
  Kokkos::deep_copy(arrays.samples, Complex<Real>(std::nan(""), 0));
  arrays.interpolate(plan);
  return to_host<std::complex<double>>(arrays.samples);
}

}  // namespace fringekit::test
