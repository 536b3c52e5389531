#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"

namespace fringekit {

/// Integrated I, Q, U and V.
using StokesFlux = std::array<double, 4>;

enum class SpectrumKind {
  // From `spectral_terms` c_1, c_2, ..., with x = frequency / reference frequency. `FlatStokes` says what Q, U and V
  // do.
  ordinary,     ///< I + sum c_k (x - 1)^k
  logarithmic,  ///< I 10^(sum c_k (log10 x)^k)

  // From `samples`. docs/skies.md has the details.
  nearest,     ///< The nearest sample, and the lower of two.
  lines,       ///< A Gaussian line for each sample. Q, U and V keep the nearest sample's ratio to I.
  power_laws,  ///< The power law through I of two neighbours; a straight line where one is 0 or they differ in sign.
  spline,      ///< A not-a-knot cubic spline, or straight lines through fewer than four samples. It has no value
               ///< outside them. A sample whose I is NaN is a gap, and gaps at an end hold the last value.
  channels     ///< The sample within 1 Hz + 1e-5 of the frequency. It has no value elsewhere.
};

/// Which of Q, U and V stay as they are under `spectral_terms`. The others keep their ratio to I.
enum class FlatStokes { none, v, quv };

struct FluxSample {
  double frequency_hz = 0;
  StokesFlux stokes_jy{};
  double line_sigma_hz = 0;  ///< For `SpectrumKind::lines`.
};

/// Full widths at half maximum. A major axis of 0 is a point.
struct Ellipse {
  double major_rad = 0;
  double minor_rad = 0;
  double position_angle_rad = 0;  ///< Of the major axis, through east.
  bool north_at_source = false;   ///< The angle runs from north at the source, not from the phase centre's m axis.
};

/// One basis function of a shapelet. Its orders are along the major axis and the minor one, and are at most 100.
struct ShapeletTerm {
  int major_order = 0;
  int minor_order = 0;
  double weight = 0;
};

struct Source {
  std::string name;
  std::string patch;  ///< The group that a file puts it in, if any.
  Direction direction;

  /// At the reference frequency. Where there are samples, these two repeat one of them, for summaries and cuts.
  StokesFlux stokes_jy{};
  double reference_frequency_hz = 0;  ///< A flat spectrum without a rotation measure needs none.

  SpectrumKind spectrum = SpectrumKind::logarithmic;
  std::vector<double> spectral_terms;
  std::vector<FluxSample> samples;  ///< By increasing frequency.

  /// Turns the spectrum's Q + iU by exp(2i rotation_measure (wavelength^2 - reference_wavelength^2)).
  double rotation_measure_rad_per_m2 = 0;
  /// If absent, that of the reference frequency or of the nearest sample. It may be 0.
  std::optional<double> reference_wavelength_m;

  Ellipse shape;

  FlatStokes flat_stokes = FlatStokes::none;

  /// If there are any, the source is their sum, and `shape` gives their widths and their angle from north at the
  /// source.
  std::vector<ShapeletTerm> shapelet{};
};

/// The definition of a source's flux. Throws InputError, naming the source, if its spectrum is malformed or has no
/// value at the frequency. A formula that runs away may give an infinite one.
StokesFlux flux_at(const Source& source, double frequency_hz);

/// The same for many frequencies, in any order, which is quicker for samples. The two spans have one size.
void flux_at(const Source& source, std::span<const double> frequency_hz, std::span<StokesFlux> flux_jy);

/// Whether `stokes_jy` and `spectral_terms` say all: there are no samples, no rotation measure and no `flat_stokes`.
bool has_plain_spectrum(const Source& source);

/// Whether Q, U or V is other than 0 at some frequency.
bool is_polarised(const Source& source);

}  // namespace fringekit
