#pragma once

#include "fringekit/core/error.hpp"
#include "fringekit/core/views.hpp"
#include "fringekit/predict/terms.hpp"

namespace fringekit {

/// The sky at which a gradient is taken. Its visibilities are those of a RowPredictor with no instrument.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
struct FittedSky {
  Coordinates<Exec> lmn;               ///< (source, 3), in front of the array: n is above 0.
  Array<const Real***, Exec> flux_jy;  ///< (source, channel or 1, 4 Stokes parameters or I alone).
  Coordinates<Exec> gaussian_abc{};    ///< (source, 3), from `envelope_coefficients`; empty for points.
  Feed feed = Feed::linear;
};

/// Takes the gradient of a real loss back through the direct prediction, from its visibilities to the sky's fluxes and
/// positions. It owns the scratch, so calls queue work on its instance and neither allocate nor wait. The sums have a
/// fixed order, so a result's bits depend only on the call's arguments, the build and the model of device.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class SkyGradient {
 public:
  explicit SkyGradient(const Exec& exec);

  /// The memory that such a plan holds. Needs no running Kokkos.
  static Index scratch_bytes();

  /// `vis_gradient` holds dL/d(Re V) + i dL/d(Im V) as (row, channel, correlation), with four correlations for a sky
  /// of four Stokes parameters and one otherwise. The call adds dL/d(flux) to `flux_gradient`, which has the shape of
  /// the fluxes, and dL/dl and dL/dm to `lm_gradient`, which is (source, 2). So rows may be given a block at a time.
  /// Throws ShapeError, before any work is queued, if the arguments do not fit each other.
  void add(const FittedSky<Real, Exec>& sky, const Coordinates<Exec>& uvw_m, const Frequencies<Exec>& frequency_hz,
           const Array<const Complex<Real>***, Exec>& vis_gradient, const Array<double***, Exec>& flux_gradient,
           const Array<double**, Exec>& lm_gradient);

 private:
  Exec exec_;
  Array<double*, Exec> partial_sums_;
};

}  // namespace fringekit
