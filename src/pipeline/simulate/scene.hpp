#pragma once

#include <cstdint>
#include <vector>

#include "fringekit/astro/axes.hpp"
#include "fringekit/pipeline/simulate.hpp"
#include "fringekit/predict/inputs.hpp"

namespace fringekit::detail {

/// The array and the sky at the middle of one integration.
struct Moment {
  JulianDate time;
  ApparentCentre centre;
  bool centre_is_up = false;
  Vector3 pole_uvw{};
  std::vector<Vector3> antenna_uvw_m;
  std::vector<double> feed_angle_rad;  ///< Of each antenna's x feed, from the m axis; empty without a beam.
  std::vector<std::int32_t> risen;     ///< The scene's sources that are above the horizon, ascending.
};

/// A simulation's geometry, on the host. It numbers the sources with the points first, and otherwise as the sky does.
class Scene {
 public:
  /// `simulation` has passed `check_inputs`, and outlives the scene.
  explicit Scene(const Simulation& simulation);

  const Simulation& simulation() const { return simulation_; }
  Index sources() const { return std::ssize(order_); }
  Index points() const { return points_; }
  const Source& source(Index index) const { return simulation_.sky.sources[order_[index]]; }
  const Vector3& lmn(Index index) const { return lmn_[index]; }

  Moment moment(Index time) const;

 private:
  const Simulation& simulation_;
  std::vector<std::int32_t> order_;
  Index points_ = 0;
  std::vector<Vector3> lmn_;
  Axes site_;                       // East, north and up at the array's centre, in ITRF.
  std::vector<Axes> antenna_site_;  // The same at each antenna.
};

inline const Beam& first_beam(const Simulation& simulation) {
  static const Beam none;
  return simulation.beams.empty() ? none : simulation.beams.front();
}

Index rows_per_time(const Simulation& simulation);

/// The length of the longest spectrum.
Index spectral_term_count(const Sky& sky);

inline SpectralModel spectral_model(const Source& source) {
  return source.spectrum == SpectrumKind::ordinary ? SpectralModel::polynomial : SpectralModel::log10;
}

PredictorShape predictor_shape(const Simulation& simulation);

BeamCubeAxes cube_axes(const TabulatedBeam& cube);

}  // namespace fringekit::detail
