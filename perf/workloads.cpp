#include "workloads.hpp"

#include <cmath>
#include <random>

namespace fringekit::perf {
namespace {

const double golden_angle = pi * (3 - std::sqrt(5.0));

}  // namespace

double fraction(std::int64_t k, int prime) { return std::fmod(static_cast<double>(k + 1) * std::sqrt(prime), 1.0); }

std::vector<double> spiral_array_xyz(std::int64_t stations, double radius_m) {
  std::vector<double> xyz;
  for (std::int64_t station = 0; station < stations; ++station) {
    const auto k = static_cast<double>(station * 37 % stations);
    const double r = 25 * std::sqrt(k + 1) + radius_m * std::pow((k + 0.5) / static_cast<double>(stations), 4);
    const double east = r * std::sin(k * golden_angle);
    const double north = r * std::cos(k * golden_angle);
    xyz.insert(xyz.end(), {-std::sin(latitude_rad) * north, east, std::cos(latitude_rad) * north});
  }
  return xyz;
}

Vector3 station_enu_m(const std::vector<double>& xyz, int station) {
  return {xyz[3 * station + 1], xyz[3 * station + 2] / std::cos(latitude_rad), 0};
}

std::vector<double> station_uvw(const std::vector<double>& xyz, double hour_angle_rad) {
  const double sin_h = std::sin(hour_angle_rad), cos_h = std::cos(hour_angle_rad);
  const double sin_d = std::sin(declination_rad), cos_d = std::cos(declination_rad);
  std::vector<double> uvw;
  for (std::size_t k = 0; k < xyz.size(); k += 3) {
    const double x = xyz[k], y = xyz[k + 1], z = xyz[k + 2];
    const double towards = cos_h * x - sin_h * y;
    uvw.insert(uvw.end(), {sin_h * x + cos_h * y, cos_d * z - sin_d * towards, cos_d * towards + sin_d * z});
  }
  return uvw;
}

std::vector<double> imaging_uvw(std::int64_t stations, double radius_m, std::int64_t times) {
  const auto xyz = spiral_array_xyz(stations, radius_m);
  std::vector<double> rows;
  for (std::int64_t time = 0; time < times; ++time) {
    const auto uvw = station_uvw(xyz, pi / 3 * (static_cast<double>(time) / static_cast<double>(times - 1) - 0.5));
    for (std::int64_t p = 0; p < stations; ++p) {
      for (std::int64_t q = p + 1; q < stations; ++q) {
        for (int axis = 0; axis < 3; ++axis) rows.push_back(uvw[3 * q + axis] - uvw[3 * p + axis]);
      }
    }
  }
  return rows;
}

std::vector<std::complex<double>> sunflower_station(std::int64_t station, int elements) {
  std::vector<std::complex<double>> places(elements);
  for (int k = 0; k < elements; ++k) {
    const double bearing = k * golden_angle + 2 * pi * fraction(station, 29);
    places[k] = std::polar(19 * std::sqrt((k + 0.5) / elements), pi / 2 - bearing);
  }
  return places;
}

Direction DiscSky::direction(std::int64_t source) const {
  const double l = lmn[3 * source], m = lmn[3 * source + 1], n = lmn[3 * source + 2];
  const double sin_d = std::sin(declination_rad), cos_d = std::cos(declination_rad);
  return {std::atan2(l, n * cos_d - m * sin_d), std::asin(m * cos_d + n * sin_d)};
}

DiscSky disc_sky(std::int64_t sources, double radius) {
  DiscSky sky;
  for (std::int64_t k = 0; k < sources; ++k) {
    const double r = radius * std::sqrt(fraction(k, 2));
    const double bearing = 2 * pi * fraction(k, 3);
    sky.lmn.insert(sky.lmn.end(), {r * std::sin(bearing), r * std::cos(bearing), std::sqrt(1 - r * r)});

    const double flux = 0.01 * std::pow(1 - 0.9999 * fraction(k, 5), -2.0 / 3);
    const auto part = [&](double most, int prime) { return most * flux * (2 * fraction(k, prime) - 1); };
    sky.stokes.insert(sky.stokes.end(), {flux, part(0.1, 11), part(0.1, 13), part(0.01, 17)});

    const double major = (5 + 55 * fraction(k, 7)) / 3600 * pi / 180;
    sky.ellipse.insert(sky.ellipse.end(), {major, major * (0.3 + 0.7 * fraction(k, 19)), pi * fraction(k, 23)});
    const double along = pi * pi / (4 * std::log(2.0)) * major * major;
    const double across = along * std::pow(0.3 + 0.7 * fraction(k, 19), 2);
    const double s = std::sin(pi * fraction(k, 23)), c = std::cos(pi * fraction(k, 23));
    sky.gaussian_abc.insert(sky.gaussian_abc.end(),
                            {along * s * s + across * c * c, (along - across) * s * c, along * c * c + across * s * s});
  }
  return sky;
}

std::vector<std::complex<double>> complex_noise(std::int64_t count, std::uint64_t seed) {
  std::mt19937_64 generator(seed);
  std::normal_distribution<float> normal;
  std::vector<std::complex<double>> values(count);
  for (auto& value : values) value = {normal(generator), normal(generator)};
  return values;
}

}  // namespace fringekit::perf
