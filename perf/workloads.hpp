#pragma once

// The arrays and skies of the benchmarks, defined by formula. Tables are flat, in C order.

#include <complex>
#include <cstdint>
#include <vector>

#include "fringekit/core/constants.hpp"
#include "fringekit/model/geometry.hpp"

namespace fringekit::perf {

inline constexpr double degree = pi / 180;
inline constexpr double longitude_rad = 116.76 * degree;
inline constexpr double latitude_rad = -26.8 * pi / 180;
inline constexpr double declination_rad = -45.0 * pi / 180;

/// Evenly spread over [0, 1) as `k` counts up.
double fraction(std::int64_t k, int prime);

/// (station, 3) equatorial offsets in metres, x to the local meridian: a dense core with long arms, shuffled.
std::vector<double> spiral_array_xyz(std::int64_t stations, double radius_m);

/// East, north and up of one station of `spiral_array_xyz`.
Vector3 station_enu_m(const std::vector<double>& xyz, int station);

/// (station, 3) in metres, towards `declination_rad`.
std::vector<double> station_uvw(const std::vector<double>& xyz, double hour_angle_rad);

/// (row, 3) in metres, time by time from hour angle -2 h to +2 h.
std::vector<double> imaging_uvw(std::int64_t stations, double radius_m, std::int64_t times);

/// East and north in metres, as real and imaginary parts: a sunflower 38 m across, which each station turns its own
/// way.
std::vector<std::complex<double>> sunflower_station(std::int64_t station, int elements);

struct DiscSky {
  std::vector<double> lmn;           ///< (source, 3)
  std::vector<double> stokes;        ///< (source, 4), a power law in flux
  std::vector<double> ellipse;       ///< (source, 3): widths of 5 to 60 arcseconds, and the position angle
  std::vector<double> gaussian_abc;  ///< (source, 3), for those

  /// Where a source lies if the disc is centred on right ascension 0 and `declination_rad`.
  Direction direction(std::int64_t source) const;
};

DiscSky disc_sky(std::int64_t sources, double radius);

/// Seeded normal deviates that are exact in single precision.
std::vector<std::complex<double>> complex_noise(std::int64_t count, std::uint64_t seed);

}  // namespace fringekit::perf
