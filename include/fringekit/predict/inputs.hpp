#pragma once

// What both predictors take.

#include <cstdint>
#include <optional>

#include "fringekit/beam/cube.hpp"
#include "fringekit/beam/gaussian.hpp"
#include "fringekit/core/views.hpp"
#include "fringekit/predict/terms.hpp"

namespace fringekit {

/// Points and Gaussians with their spectra. Points cost less in a call of their own.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
struct SkyComponents {
  Coordinates<Exec> lmn;            ///< (source, 3), about the phase centre.
  Stokes<const Real, Exec> stokes;  ///< (source, 4), or (source, 1) for an unpolarised sky.
  Coordinates<Exec> gaussian_abc;   ///< (source, 3), from `envelope_coefficients`; empty for points.

  /// (source, term, 4) for a spectrum to each Stokes parameter, or (source, term, 1) for that of I, to which the others
  /// keep their ratio. If empty, spectra are flat and the next two are not read.
  Array<const double***, Exec> spectral_terms;
  Array<const SpectralModel*, Exec> spectral_model;  ///< (source).
  Frequencies<Exec> reference_frequency_hz;          ///< (source).
};

/// What the antennas do to the signal. Whatever is left empty has no effect.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
struct Instrument {
  Feed feed = Feed::linear;
  Array<const double**, Exec> parallactic_angle_rad;  ///< (time, antenna); turns the feeds and the cube.
  std::optional<GaussianPattern> gaussian_beam;

  /// Of 1 (both feeds alike), 2 (the diagonal) or 4 correlations, made on the predictor's instance.
  const BeamInterpolator<Real, Exec>* beam_cube = nullptr;
  Array<const double****, Exec> pointing_error;  ///< (time, antenna, channel, 2), for the cube.
  Array<const double***, Exec> antenna_scaling;  ///< (antenna, channel, 2), for the cube.

  Array<const Complex<Real>*****, Exec> gains;  ///< (time, antenna, channel, 2, 2).
};

/// What a predictor's scratch is made for. Sources, rows, times and channels may be of any number.
struct PredictorShape {
  Index antennas = 0;
  bool polarised = true;        ///< If false, `stokes` must be (source, 1).
  Index cube_correlations = 0;  ///< Those of `Instrument::beam_cube`, or 0 for none.
};

/// (row): zero-based times or antennas. A row with an index out of range comes out as NaN.
template <class Exec = Kokkos::DefaultExecutionSpace>
using RowIndices = Array<const std::int32_t*, Exec>;

/// (row, channel, 2, 2).
template <class Real, class Exec = Kokkos::DefaultExecutionSpace>
using RowVisibilities = Array<detail::ComplexElement<Real>****, Exec>;

}  // namespace fringekit
