#pragma once

// The measurement equation term by term, in double and from spherical trigonometry. It ignores what is drawn at random,
// steering and shapelets.

#include <functional>
#include <optional>
#include <vector>

#include "fringekit/model.hpp"
#include "fringekit/pipeline/simulate.hpp"
#include "validation/oracle.hpp"

namespace fringekit::test {

using Sample = std::complex<double>;

/// A direction as one station sees it.
struct LocalDirection {
  double zenith_angle = 0;
  double azimuth = 0;      ///< From east towards north.
  double parallactic = 0;  ///< From the north that Q and U refer to.

  Vector3 enu() const;
};

/// Each gives (feed, component along the zenith angle and the azimuth).
oracle::Matrix station_beam(const ApertureArray& station, const LocalDirection& source, const LocalDirection& target,
                            double frequency_hz, bool scalar);
oracle::Matrix field_beam(const FieldBeam& field, const LocalDirection& source, double frequency_hz);

/// Any other beam but a cube, towards (l, m, n) about its axis.
oracle::Matrix dish_beam(const Beam& beam, const Vector3& lmn, double frequency_hz);

double root_mean_square(const oracle::Matrix& matrix);

/// OSKAR's ionosphere, with a plane for each integration and no ray off the screen.
class FlatScreen {
 public:
  FlatScreen(const Simulation& simulation, std::int64_t time, const Axes& uvw);

  /// Gives the antenna's Jones term for any (l, m, n).
  std::function<oracle::Matrix(const Vector3&)> seen_by(std::size_t antenna, double frequency_hz) const;

 private:
  const Simulation& simulation_;
  const TecCube& cube_;
  std::vector<double> plane_;
  Axes uvw_;
};

class Integration {
 public:
  Integration(const Simulation& simulation, std::int64_t time);

  /// An antenna's Jones term towards a direction, without its phase and its gains.
  oracle::Matrix beam(std::size_t antenna, const Direction& direction, double frequency_hz) const;

  oracle::Matrix visibility(std::size_t first, std::size_t second, std::int64_t channel) const;

  /// Of an antenna's recorded position.
  Vector3 uvw_m(std::size_t antenna) const { return project(axes_, simulation_.telescope.antennas[antenna].itrf_m); }

 private:
  LocalDirection local(const Direction& direction, const Geodetic& place) const;
  LocalDirection target(const Geodetic& place) const;
  Vector3 cosines(const Direction& direction) const;
  double mount_angle(std::size_t antenna) const;
  double envelope(const Source& source, Vector3 uvw_m, double frequency_hz) const;
  oracle::Matrix mounted_beam(std::size_t antenna, const Direction& direction, double frequency_hz) const;
  oracle::Matrix gains(std::size_t antenna, double frequency_hz) const;

  const Simulation& simulation_;
  const Observation& observation_;
  std::int64_t time_;
  Geodetic site_;
  std::optional<ObserverFrame> frame_;
  double greenwich_rad_ = 0;
  Axes axes_;
  std::vector<Geodetic> places_;
  std::vector<const Source*> risen_;
};

/// (row, channel, correlation).
std::vector<Sample> direct_sum(const Simulation& simulation);

}  // namespace fringekit::test
