#pragma once

#include <complex>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/beam.hpp"
#include "fringekit/predict/antennas.hpp"

namespace fringekit::test {

using Samples = std::vector<std::complex<double>>;

/// The predictors' arguments as flat host arrays, in the same shapes. What is empty is left out.
struct Prediction {
  std::vector<double> lmn;
  std::vector<double> stokes;
  std::vector<double> shape;  ///< (source, 3): major and minor FWHM, and position angle.
  std::vector<double> spectral_terms;
  Index spectra = 1;  ///< The last extent of `spectral_terms`.
  std::vector<SpectralModel> spectral_model;
  std::vector<double> reference_frequency_hz;

  Index times = 1;
  Index antennas = 0;
  Feed feed = Feed::linear;
  Beam beam;
  std::vector<double> parallactic_angle_rad;
  std::vector<double> pointing_error;
  std::vector<double> antenna_scaling;
  Samples gains;

  std::vector<double> frequency_hz;
  std::vector<double> antenna_uvw_m;  ///< (time, antenna, 3).
  std::vector<std::int32_t> time;
  std::vector<std::int32_t> antenna1;
  std::vector<std::int32_t> antenna2;
  Smearing smearing;

  Index sources() const { return std::ssize(lmn) / 3; }
  Index rows() const { return std::ssize(time); }
  Index channels() const { return std::ssize(frequency_hz); }
  Index stokes_count() const { return sources() > 0 ? std::ssize(stokes) / sources() : 4; }
  Index term_count() const { return sources() > 0 ? std::ssize(spectral_terms) / sources() / spectra : 0; }

  std::array<double, 3> uvw_m(Index row) const {
    const auto at = [&](std::int32_t antenna, int axis) {
      return antenna_uvw_m.at((time[row] * antennas + antenna) * 3 + axis);
    };
    std::array<double, 3> uvw{};
    for (int axis = 0; axis < 3; ++axis) uvw[axis] = at(antenna1[row], axis) - at(antenna2[row], axis);
    return uvw;
  }
};

/// One way to predict, giving (row, channel, 2, 2).
struct Runner {
  std::string name;
  bool single_precision;
  bool by_antenna;
  std::function<Samples(const Prediction&)> run;
};

/// By row, and by antenna with each of the correlator's algorithms, on every back end and in both precisions.
std::vector<Runner> runners();

}  // namespace fringekit::test
