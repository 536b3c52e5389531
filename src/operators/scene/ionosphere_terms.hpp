#pragma once

#include "operators/scene/magnetic_field.hpp"
#include "operators/scene/placed_sky.hpp"
#include "operators/scene/screen.hpp"
#include "operators/scene/turbulence.hpp"

namespace fringekit::detail {

/// What one ray meets. Neither depends on the frequency.
struct alignas(16) Ray {
  double delay_hz;     ///< The phase in turns, times the frequency.
  double faraday_hz2;  ///< The polarisation's rotation in turns, times the frequency squared.
};

struct RayOrigin {
  Triple place_m;
  Triple field_t;  ///< A flat screen takes the magnetic field there.
};

/// Multiplies Jones terms by the ionosphere's.
class IonosphereTerms {
 public:
  /// `scene` has an ionosphere, and outlives this.
  IonosphereTerms(const RunExec& exec, const Scene& scene, const Method& method);

  /// Queues the tracing of a ray from each antenna to each of `sources`. It waits if it has to load a plane.
  void trace(const Moment& moment, const PlacedSource* sources, Index count);

  /// Queues the product for the rays that were last traced. `jones` is (antenna, source, element).
  template <class Real>
  void apply(double frequency_hz, Index elements, Complex<Real>* jones) const;

 private:
  const double* load_plane(Index plane);

  RunExec exec_;
  const Scene& scene_;
  Ionosphere ionosphere_;
  StagedArray<RayOrigin> origins_;
  StagedArray<FieldTerm> field_;
  StagedArray<TurbulentWaves> waves_;
  double offset_tecu_ = 0;
  Array<double*> planes_;  // Room for an even plane and an odd one.
  std::array<Index, 2> loaded_{-1, -1};
  Array<Ray*> rays_;
  Index traced_ = 0;
};

/// What an IonosphereTerms holds on the host and the device; 0 if the scene has no ionosphere.
Index ionosphere_bytes(const Scene& scene, const Method& method);

}  // namespace fringekit::detail
