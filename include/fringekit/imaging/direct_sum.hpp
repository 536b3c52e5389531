#pragma once

#include <cstdint>
#include <type_traits>

#include "fringekit/core/error.hpp"
#include "fringekit/core/views.hpp"

namespace fringekit {

/// Places pixel (i, j) of an image of (rows, columns) pixels, in direction cosines:
///   l = centre_l + (i - rows / 2) pixel_l,   m = f centre_m + (j - columns / 2) pixel_m,   f = flip_v ? -1 : 1.
/// A sample's phase there is 2 pi (u l + f v m - w (n - 1)), with uvw in wavelengths.
struct ImageGeometry {
  double pixel_l = 0;
  double pixel_m = 0;
  double centre_l = 0;
  double centre_m = 0;
  bool flip_v = false;
  bool divide_by_n = false;  ///< In both directions, which keeps them adjoint.
};

/// Where the visibilities of (row, channel) lie, and what each counts for.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
struct Sampling {
  Coordinates<Exec> uvw_m;  ///< (row, 3).
  Frequencies<Exec> frequency_hz;
  Array<const Real**, Exec> weight;        ///< (row, channel); empty means all 1.
  Array<const std::uint8_t**, Exec> mask;  ///< (row, channel); a sample with 0 is left out. Empty means none is.
};

/// Sets each pixel to the sum of weight Re(vis exp(+i phase)), not normalised. It neither allocates nor waits.
/// Throws InputError if a pixel is past the horizon.
template <Precision Real, ExecutionSpace Exec>
void direct_image(const Exec& exec, const ImageGeometry& geometry, const Sampling<Real, Exec>& sampling,
                  const Array<const Complex<std::type_identity_t<Real>>**, Exec>& vis,
                  const Array<std::type_identity_t<Real>**, Exec>& image);

/// The adjoint: sets each visibility to weight times the sum of image exp(-i phase), or to 0 where it is masked.
template <Precision Real, ExecutionSpace Exec>
void direct_degrid(const Exec& exec, const ImageGeometry& geometry, const Sampling<Real, Exec>& sampling,
                   const Array<const std::type_identity_t<Real>**, Exec>& image,
                   const Array<Complex<std::type_identity_t<Real>>**, Exec>& vis);

}  // namespace fringekit
