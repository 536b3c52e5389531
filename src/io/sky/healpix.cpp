#include "io/sky/healpix.hpp"

#include <algorithm>
#include <cmath>

#include "fringekit/core/constants.hpp"

namespace fringekit::detail::sky {
namespace {

/// Rings count from 1 at the north pole to 4 nside - 1.
double latitude_of_ring(std::int64_t nside, std::int64_t ring) {
  const auto from_pole = static_cast<double>(std::min(ring, 4 * nside - ring));
  const double x = from_pole / static_cast<double>(nside);
  // In a cap sin(latitude) is 1 - x^2 / 3, whose arcsine would lose digits.
  const double latitude = x < 1 ? pi / 2 - 2 * std::asin(x / std::sqrt(6.0)) : std::asin(2 * (2 - x) / 3);
  return ring > 2 * nside ? -latitude : latitude;
}

/// The longitude of a place in a ring of 4 `quarter` pixels, counted in half pixels.
double longitude_of(std::int64_t half_pixels, std::int64_t quarter) {
  return pi / 4 * static_cast<double>((half_pixels + 8 * quarter) % (8 * quarter)) / static_cast<double>(quarter);
}

}  // namespace

Direction ring_pixel_centre(std::int64_t nside, std::int64_t pixel) {
  const std::int64_t cap = 2 * nside * (nside - 1);
  const std::int64_t from_end = 12 * nside * nside - 1 - pixel;
  if (pixel >= cap && from_end >= cap) {
    const std::int64_t row = (pixel - cap) / (4 * nside);
    const std::int64_t place = (pixel - cap) % (4 * nside);
    return {longitude_of(2 * place + (row % 2 == 0 ? 1 : 0), nside), latitude_of_ring(nside, nside + row)};
  }
  // The southern cap is the northern one backwards. The root is exact enough, its argument being below 2^52.
  const std::int64_t index = std::min(pixel, from_end);
  const std::int64_t ring = (1 + static_cast<std::int64_t>(std::sqrt(static_cast<double>(1 + 2 * index)))) / 2;
  const std::int64_t half_pixels = 2 * (index - 2 * ring * (ring - 1)) + 1;
  const double latitude = latitude_of_ring(nside, ring);
  return pixel < cap ? Direction{longitude_of(half_pixels, ring), latitude}
                     : Direction{longitude_of(-half_pixels, ring), -latitude};
}

Direction nested_pixel_centre(std::int64_t nside, std::int64_t pixel) {
  // Twelve faces lie in three rows of four. Within one, the index interleaves the steps north-east and north-west.
  const std::int64_t face = pixel / (nside * nside);
  const std::int64_t within = pixel % (nside * nside);
  std::int64_t north_east = 0;
  std::int64_t north_west = 0;
  for (int bit = 0; (within >> (2 * bit)) != 0; ++bit) {
    north_east |= ((within >> (2 * bit)) & 1) << bit;
    north_west |= ((within >> (2 * bit + 1)) & 1) << bit;
  }
  const std::int64_t ring = (face / 4 + 2) * nside - north_east - north_west - 1;
  const std::int64_t quarter = std::min({ring, 4 * nside - ring, nside});
  const std::int64_t face_eighths = 2 * (face % 4) + (face / 4 == 1 ? 0 : 1);
  return {longitude_of(face_eighths * quarter + north_east - north_west, quarter), latitude_of_ring(nside, ring)};
}

}  // namespace fringekit::detail::sky
