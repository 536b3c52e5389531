#pragma once

// The arithmetic that a CPU's and a GPU's sampling share. An aim is one time and antenna.

#include "core/intrinsics.hpp"
#include "core/series.hpp"
#include "fringekit/beam/cube.hpp"

namespace fringekit::detail {

/// A position on one axis of the cube, in cells, as a function of a source's l and m.
struct CubeProjection {
  double per_l;
  double per_m;
  double origin;

  KOKKOS_FORCEINLINE_FUNCTION double position(double l, double m) const {
    return multiply_add(per_l, l, multiply_add(per_m, m, origin));
  }
};

/// The cell below a position on one axis.
template <class Real>
struct CubePlace {
  int lower;
  Real upper_weight;

  /// For a position that lies within the cube, short of its last cell.
  KOKKOS_FORCEINLINE_FUNCTION static CubePlace inside(double position) {
    const int lower = static_cast<int>(position);
    return {lower, static_cast<Real>(position - lower)};
  }

  /// A position that is NaN reads cell 0 with a weight of NaN.
  KOKKOS_FORCEINLINE_FUNCTION static CubePlace nearest(double unbounded, int samples_on_axis) {
    const double position = math::min(math::max(unbounded, 0.0), samples_on_axis - 1.0);
    const int lower = math::min(static_cast<int>(position > 0 ? position : 0), samples_on_axis - 2);
    return {lower, static_cast<Real>(position - lower)};
  }
};

/// What one aim and channel applies to every source.
template <class Real>
struct CubeAim {
  CubeProjection axes[2];
  Index lower_plane;
  Real plane_weights[2];
};

/// The arguments of a call, as a kernel reads them.
struct CubeAims {
  double first[2];
  double extent[2];
  double steps[2];
  const double* plane_hz;
  const double* source_lm;
  const double* frequency_hz;
  const double* parallactic_angle_rad;
  const double* pointing_error;  ///< Null if there is none, as is the scaling.
  const double* antenna_scaling;
  Index planes;
  Index sources;
  Index antennas;
  Index channels;
  Index count;  ///< Times x antennas.
  int source_stride;

  template <class Exec>
  CubeAims(const BeamCubeAxes& axes, const double* planes_hz, const Array<const double**, Exec>& lm,
           const BeamPointing<Exec>& pointing)
      : first{axes.l_first, axes.m_first},
        extent{axes.l_last - axes.l_first, axes.m_last - axes.m_first},
        steps{static_cast<double>(axes.l_samples - 1), static_cast<double>(axes.m_samples - 1)},
        plane_hz(planes_hz),
        source_lm(lm.data()),
        frequency_hz(pointing.frequency_hz.data()),
        parallactic_angle_rad(pointing.parallactic_angle_rad.data()),
        pointing_error(pointing.pointing_error.size() > 0 ? pointing.pointing_error.data() : nullptr),
        antenna_scaling(pointing.antenna_scaling.size() > 0 ? pointing.antenna_scaling.data() : nullptr),
        planes(std::ssize(axes.frequency_hz)),
        sources(static_cast<Index>(lm.extent(0))),
        antennas(static_cast<Index>(pointing.parallactic_angle_rad.extent(1))),
        channels(static_cast<Index>(pointing.frequency_hz.size())),
        count(static_cast<Index>(pointing.parallactic_angle_rad.size())),
        source_stride(static_cast<int>(lm.extent(1))) {}

  template <class Real>
  KOKKOS_FORCEINLINE_FUNCTION CubeAim<Real> at(Index aim, Index channel) const {
    const Index offset = aim * channels + channel;
    const PlaneBracket plane = bracket_frequency(plane_hz, planes, frequency_hz[channel]);
    CubeAim<Real> result{
        {}, plane.lower, {static_cast<Real>(plane.lower_weight), static_cast<Real>(1 - plane.lower_weight)}};
    const auto [sine, cosine] = math::sincos(parallactic_angle_rad[aim]);
    const double l_error = pointing_error != nullptr ? pointing_error[2 * offset] : 0;
    const double m_error = pointing_error != nullptr ? pointing_error[2 * offset + 1] : 0;
    const double* const scaling = antenna_scaling;
    FRINGEKIT_UNROLL
    for (int k = 0; k < 2; ++k) {
      const double scale = scaling != nullptr ? scaling[2 * (aim % antennas * channels + channel) + k] : 1;
      const double per_l = scale * (k == 0 ? cosine : sine), per_m = scale * (k == 0 ? -sine : cosine);
      const double zoom = plane.coordinate_scale * steps[k] / extent[k];
      result.axes[k] = {zoom * per_l, zoom * per_m,
                        steps[k] * multiply_add(per_l, l_error, multiply_add(per_m, m_error, -first[k])) / extent[k]};
    }
    return result;
  }
};

/// Doubles one side of a team's block until it covers `wanted`.
inline void widen(Index& side, Index wanted) {
  while (side < wanted) side *= 2;
}

/// x^2 + y^2, and just enough more that a quick root of it is never that of 0.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real padded_square(Real x, Real y) {
  return multiply_add(x, x, multiply_add(y, y, Real{is_single<Real> ? 1e-37 : 1e-300}));
}

/// Gives `modulus` the phase of x + iy, and leaves the result in those. The quick form squares them, and returns
/// more than 0 if that left the precision's range.
template <bool Careful, class Real>
KOKKOS_FORCEINLINE_FUNCTION Real take_modulus(Real& x, Real& y, Real modulus) {
  if constexpr (Careful) {
    const Real length = x == 0 && y == 0 ? 1 : Kokkos::hypot(x, y);
    x = modulus * (x / length);
    y = modulus * (y / length);
    return 0;
  } else {
    constexpr Real least = is_single<Real> ? 1e-22 : 1e-260;
    const Real square = padded_square(x, y);
    const Real size = math::abs(x) + math::abs(y), underflow = square > least ? 0 : size;
    const Real fault = square + modulus < 1 / least ? underflow : 1;
    const Real scale = modulus * quick_rsqrt(square);
    x *= scale;
    y *= scale;
    return fault;
  }
}

}  // namespace fringekit::detail
