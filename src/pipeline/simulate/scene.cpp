#include "pipeline/simulate/scene.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fringekit/astro/frame.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/astro/time.hpp"

namespace fringekit::detail {
namespace {

/// Aberration moves a source against the phase centre by at most 2e-4 rad, so beyond this sine of the altitude its
/// (l, m, n) settles which side of the horizon it is on.
constexpr double clear_of_horizon = 1e-3;

Axes site_axes(const Vector3& itrf_m) {
  const Geodetic place = to_geodetic(itrf_m);
  return tangent_axes(place.longitude_rad, place.latitude_rad);
}

/// The bearing of a mount's x feed from the v axis towards the u axis.
double feed_angle_rad(Mount mount, const Axes& site, const Axes& uvw) {
  // Towards the zenith, which is the parallactic angle less the frame angle.
  Vector3 feed = site.z;
  if (mount == Mount::equatorial) feed = {0, 0, 1};
  if (mount == Mount::fixed) {
    // Local north, carried from the zenith to the phase centre along a great circle. The part along w is left out.
    const double along_north = 1 + dot(site.z, uvw.z);
    const double along_up = -dot(site.y, uvw.z);
    for (int k = 0; k < 3; ++k) feed[k] = along_north * site.y[k] + along_up * site.z[k];
  }
  return std::atan2(dot(feed, uvw.x), dot(feed, uvw.y));
}

}  // namespace

Scene::Scene(const Simulation& simulation)
    : simulation_(simulation),
      order_(simulation.sky.sources.size()),
      site_(site_axes(simulation.telescope.centre_itrf_m)) {
  std::iota(order_.begin(), order_.end(), 0);
  const auto is_point = [&](std::int32_t index) { return simulation.sky.sources[index].shape.major_rad == 0; };
  points_ = std::stable_partition(order_.begin(), order_.end(), is_point) - order_.begin();
  lmn_.reserve(order_.size());
  for (Index index = 0; index < sources(); ++index) {
    lmn_.push_back(direction_cosines(source(index).direction, simulation.observation.phase_centre));
  }
  for (const Antenna& antenna : simulation.telescope.antennas) antenna_site_.push_back(site_axes(antenna.itrf_m));
}

Moment Scene::moment(Index time) const {
  const Observation& observation = simulation_.observation;
  const Telescope& telescope = simulation_.telescope;
  Moment moment;
  moment.time = add_seconds(observation.start, (static_cast<double>(time) + 0.5) * observation.integration_s);
  const ObserverFrame frame(moment.time, observation.earth, telescope.centre_itrf_m);
  const Axes uvw = frame.uvw_axes(observation.phase_centre);
  const Vector3 zenith = project(uvw, site_.z);
  moment.centre = frame.apparent_centre(observation.phase_centre);
  moment.centre_is_up = zenith[2] > 0;
  moment.pole_uvw = project(uvw, {0, 0, 1});

  const bool feeds_turn = !std::holds_alternative<NoBeam>(first_beam(simulation_));
  for (std::size_t index = 0; index < telescope.antennas.size(); ++index) {
    const Antenna& antenna = telescope.antennas[index];
    Vector3 offset_m;
    for (int k = 0; k < 3; ++k) offset_m[k] = antenna.itrf_m[k] - telescope.centre_itrf_m[k];
    moment.antenna_uvw_m.push_back(project(uvw, offset_m));
    if (feeds_turn) moment.feed_angle_rad.push_back(feed_angle_rad(antenna.mount, antenna_site_[index], uvw));
  }

  moment.risen.reserve(order_.size());
  for (std::int32_t index = 0; index < sources(); ++index) {
    double height = dot(lmn_[index], zenith);
    if (std::abs(height) < clear_of_horizon) height = frame.apparent_enu(unit_vector(source(index).direction))[2];
    if (height > 0) moment.risen.push_back(index);
  }
  return moment;
}

Index rows_per_time(const Simulation& simulation) {
  const auto antennas = std::ssize(simulation.telescope.antennas);
  return antennas * (antennas + (simulation.observation.autocorrelations ? 1 : -1)) / 2;
}

Index spectral_term_count(const Sky& sky) {
  Index count = 0;
  for (const Source& source : sky.sources) count = std::max<Index>(count, std::ssize(source.spectral_terms));
  return count;
}

PredictorShape predictor_shape(const Simulation& simulation) {
  const auto& sources = simulation.sky.sources;
  const bool polarised = std::any_of(sources.begin(), sources.end(), [](const Source& source) {
    return source.stokes_jy[1] != 0 || source.stokes_jy[2] != 0 || source.stokes_jy[3] != 0;
  });
  const auto* const cube = std::get_if<TabulatedBeam>(&first_beam(simulation));
  return {std::ssize(simulation.telescope.antennas), polarised, cube != nullptr ? cube->correlations : 0};
}

BeamCubeAxes cube_axes(const TabulatedBeam& cube) {
  return {cube.l_samples,   cube.m_samples,   cube.correlations, cube.l_extent[0],
          cube.l_extent[1], cube.m_extent[0], cube.m_extent[1],  cube.frequency_hz};
}

}  // namespace fringekit::detail
