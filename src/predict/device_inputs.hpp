#pragma once

// A call's arguments, checked and reduced to plain pointers. That keeps a kernel's closure small enough to travel as
// launch arguments; a larger one goes through constant memory, which waits for the kernel before it.

#include <cmath>
#include <limits>
#include <string>

#include "fringekit/core/detail/checks.hpp"
#include "fringekit/predict/inputs.hpp"

namespace fringekit::detail {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr Index most_antennas = Index{1} << 20;

KOKKOS_FORCEINLINE_FUNCTION bool in_range(Index index, Index count) { return index >= 0 && index < count; }

KOKKOS_FORCEINLINE_FUNCTION Triple load_triple(const double* rows, Index row) {
  return {{rows[3 * row], rows[3 * row + 1], rows[3 * row + 2]}};
}

KOKKOS_FORCEINLINE_FUNCTION void store_triple(double* rows, Index row, const Triple& value) {
  for (int axis = 0; axis < 3; ++axis) rows[3 * row + axis] = value[axis];
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> load_matrix(const Complex<Real>* matrices, Index index) {
  const Complex<Real>* const at = matrices + 4 * index;
  return {at[0], at[1], at[2], at[3]};
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION void store_matrix(Complex<Real>* matrices, Index index, const Matrix2<Real>& value) {
  Complex<Real>* const at = matrices + 4 * index;
  at[0] = value.xx;
  at[1] = value.xy;
  at[2] = value.yx;
  at[3] = value.yy;
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> scalar_matrix(const Complex<Real>& value) {
  return {value, {}, {}, value};
}

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Matrix2<Real> invalid_matrix() {
  const Complex<Real> invalid(static_cast<Real>(not_a_number), static_cast<Real>(not_a_number));
  return {invalid, invalid, invalid, invalid};
}

template <class View>
auto data_or_null(const View& view) {
  return view.size() > 0 ? view.data() : nullptr;
}

/// The sky as the antennas see it. A Gaussian beam is the same for all of them, so it only scales the fluxes.
template <class Real>
struct DeviceSky {
  Index sources;
  const double* lmn;
  const double* abc;
  const Real* stokes;
  const double* terms;
  const SpectralModel* model;
  const double* reference_hz;
  Index term_count;
  int stokes_count;
  int spectra;
  GaussianPattern beam;  ///< None if its width is 0.

  /// I, Q, U and V.
  KOKKOS_INLINE_FUNCTION Kokkos::Array<double, 4> apparent_stokes(Index source, double frequency_hz) const {
    Kokkos::Array<double, 4> flux{{0, 0, 0, 0}};
    for (int k = 0; k < stokes_count; ++k) flux[k] = stokes[source * stokes_count + k];
    if (terms != nullptr) apply_spectra(source, frequency_hz / reference_hz[source], flux);
    if (beam.fwhm_rad > 0) {
      const Triple at = load_triple(lmn, source);
      const double voltage = gaussian_voltage<double>(beam, at[0], at[1], at[2], frequency_hz);
      for (int k = 0; k < 4; ++k) flux[k] *= voltage * voltage;
    }
    return flux;
  }

  KOKKOS_INLINE_FUNCTION void apply_spectra(Index source, double x, Kokkos::Array<double, 4>& flux) const {
    const SpectralModel kind = model[source];
    const double* const own = terms + source * term_count * spectra;
    if (spectra == 4) {
      for (int k = 0; k < 4; ++k) flux[k] = spectral_flux(kind, flux[k], x, own + k, term_count, 4);
    } else if (kind == SpectralModel::polynomial) {
      // Where I is 0 there is no ratio to keep, and Q, U and V stay flat.
      const double intensity = spectral_flux(kind, flux[0], x, own, term_count);
      const double ratio = flux[0] != 0 ? intensity / flux[0] : 1;
      flux = {{intensity, flux[1] * ratio, flux[2] * ratio, flux[3] * ratio}};
    } else {
      const double ratio = spectral_flux(kind, 1, x, own, term_count);
      for (int k = 0; k < 4; ++k) flux[k] = flux[k] != 0 ? flux[k] * ratio : 0;
    }
  }
};

template <class Real>
struct DeviceInstrument {
  Index times;  ///< 0 if nothing varies with time.
  Index antennas;
  Index channels;
  const double* angle_rad;
  const double* pointing_error;
  const double* antenna_scaling;
  const Complex<Real>* gains;
  Feed feed;

  KOKKOS_INLINE_FUNCTION double angle(Index time, Index antenna) const {
    return angle_rad != nullptr ? angle_rad[time * antennas + antenna] : 0;
  }

  KOKKOS_INLINE_FUNCTION Matrix2<Real> rotation(Index time, Index antenna) const {
    return feed_rotation<Real>(feed, angle(time, antenna));
  }

  /// L_p sum L_q^H.
  KOKKOS_INLINE_FUNCTION Matrix2<Real> rotated(const Matrix2<Real>& sum, Index time, Index p, Index q) const {
    return angle_rad != nullptr ? rotation(time, p) * sum * adjoint(rotation(time, q)) : sum;
  }

  /// G_p sum G_q^H.
  KOKKOS_INLINE_FUNCTION Matrix2<Real> amplified(const Matrix2<Real>& sum, Index time, Index p, Index q,
                                                 Index channel) const {
    if (gains == nullptr) return sum;
    return load_matrix(gains, (time * antennas + p) * channels + channel) * sum *
           adjoint(load_matrix(gains, (time * antennas + q) * channels + channel));
  }
};

inline const PredictorShape& checked(const PredictorShape& shape, Index fewest_antennas) {
  if (shape.antennas < fewest_antennas || shape.antennas > most_antennas) {
    throw InputError("the predictor's shape has " + std::to_string(shape.antennas) + " antennas; expected " +
                     std::to_string(fewest_antennas) + " to " + std::to_string(most_antennas));
  }
  const Index correlations = shape.cube_correlations;
  if (correlations != 0 && correlations != 1 && correlations != 2 && correlations != 4) {
    throw InputError("cube_correlations is " + std::to_string(correlations) + "; expected 0, 1, 2 or 4");
  }
  return shape;
}

template <class Real, class Exec>
DeviceSky<Real> checked_sky(const PredictorShape& shape, const SkyComponents<Real, Exec>& sky,
                            const std::optional<GaussianPattern>& beam) {
  const auto sources = static_cast<Index>(sky.lmn.extent(0));
  const int stokes_count = shape.polarised && sky.stokes.extent(1) != 1 ? 4 : 1;
  const int spectra = sky.spectral_terms.extent(2) != 1 ? stokes_count : 1;
  if (sources > 0 || sky.stokes.size() > 0) {
    require_shape("sky.lmn", sky.lmn, {any_extent, 3});
    require_shape("sky.stokes", sky.stokes, {sources, stokes_count});
  }
  if (sky.gaussian_abc.size() > 0) require_shape("sky.gaussian_abc", sky.gaussian_abc, {sources, 3});
  if (sky.spectral_terms.size() > 0) {
    require_shape("sky.spectral_terms", sky.spectral_terms, {sources, any_extent, spectra});
    require_shape("sky.spectral_model", sky.spectral_model, {sources});
    require_shape("sky.reference_frequency_hz", sky.reference_frequency_hz, {sources});
  }
  if (beam && !(beam->fwhm_rad > 0 && beam->reference_frequency_hz > 0 &&
                std::isfinite(beam->fwhm_rad * beam->reference_frequency_hz))) {
    throw InputError("instrument.gaussian_beam needs a finite width and reference frequency above 0");
  }
  return {sources,
          sky.lmn.data(),
          data_or_null(sky.gaussian_abc),
          sky.stokes.data(),
          data_or_null(sky.spectral_terms),
          sky.spectral_model.data(),
          sky.reference_frequency_hz.data(),
          static_cast<Index>(sky.spectral_terms.extent(1)),
          stokes_count,
          spectra,
          beam.value_or(GaussianPattern{})};
}

template <class Real, class Exec>
DeviceInstrument<Real> checked_instrument(const PredictorShape& shape, const Instrument<Real, Exec>& instrument,
                                          Index channels) {
  const Index correlations = instrument.beam_cube != nullptr ? instrument.beam_cube->axes().correlations : 0;
  if (correlations != shape.cube_correlations) {
    throw ShapeError("instrument.beam_cube has " + std::to_string(correlations) +
                     " correlations; the predictor was made for " + std::to_string(shape.cube_correlations));
  }
  if (correlations == 0 && instrument.pointing_error.size() + instrument.antenna_scaling.size() > 0) {
    throw InputError("instrument.pointing_error and instrument.antenna_scaling need a beam_cube");
  }
  Index times = any_extent;
  const auto require_by_time = [&](const char* name, const auto& view, auto... rest) {
    if (view.size() == 0) return;
    require_shape(name, view, {times, shape.antennas, rest...});
    times = static_cast<Index>(view.extent(0));
  };
  require_by_time("instrument.parallactic_angle_rad", instrument.parallactic_angle_rad);
  require_by_time("instrument.pointing_error", instrument.pointing_error, channels, Index{2});
  require_by_time("instrument.gains", instrument.gains, channels, Index{2}, Index{2});
  if (instrument.antenna_scaling.size() > 0) {
    require_shape("instrument.antenna_scaling", instrument.antenna_scaling, {shape.antennas, channels, 2});
  }
  return {times == any_extent ? 0 : times,
          shape.antennas,
          channels,
          data_or_null(instrument.parallactic_angle_rad),
          data_or_null(instrument.pointing_error),
          data_or_null(instrument.antenna_scaling),
          data_or_null(instrument.gains),
          instrument.feed};
}

}  // namespace fringekit::detail
