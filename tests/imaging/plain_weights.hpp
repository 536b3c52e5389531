#pragma once

// The definition of imaging weights, with a map for the uv grid.

#include <cmath>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "fringekit/imaging/weighting.hpp"
#include "validation/imaging_sums.hpp"

namespace fringekit::test {

struct PlainAxis {
  double pixels;
  double pixel_rad;
};

inline std::vector<double> plain_weights(const Samples& samples, const PlainAxis& l, const PlainAxis& m,
                                         const Weighting& weighting) {
  using Cell = std::pair<double, double>;
  const auto length_of = [&](std::size_t k) { return std::hypot(samples.uvw[3 * k], samples.uvw[3 * k + 1]); };
  const auto cell_of = [&](std::size_t k) -> std::optional<Cell> {
    const double sign = samples.uvw[3 * k + 1] < 0 ? -1 : 1;
    const double u = sign * samples.uvw[3 * k], v = sign * samples.uvw[3 * k + 1];
    if (!(samples.weight[k] > 0) || length_of(k) < weighting.min_uv || length_of(k) > weighting.max_uv) return {};
    if (2 * std::abs(u) * l.pixel_rad >= 1 || 2 * v * m.pixel_rad >= 1) return {};
    return Cell{std::floor(u * l.pixels * l.pixel_rad), std::floor(v * m.pixels * m.pixel_rad)};
  };
  std::map<Cell, double> density;
  for (std::size_t k = 0; k < samples.weight.size(); ++k) {
    if (const auto cell = cell_of(k)) density[*cell] += samples.weight[k];
  }
  double sum = 0, squares = 0;
  for (const auto& entry : density) {
    sum += entry.second;
    squares += entry.second * entry.second;
  }
  const double f2 = 25 * std::pow(100, -weighting.robustness) * sum / squares;
  const double sigma_rad = weighting.taper_fwhm_rad / std::sqrt(8 * std::log(2.0));

  std::vector<double> weights(samples.weight.size());
  for (std::size_t k = 0; k < weights.size(); ++k) {
    const auto cell = cell_of(k);
    if (!cell) continue;
    weights[k] = samples.weight[k] * std::exp(-2 * std::pow(pi * sigma_rad * length_of(k), 2));
    if (weighting.scheme == WeightScheme::uniform) weights[k] /= density[*cell];
    if (weighting.scheme == WeightScheme::briggs) weights[k] /= 1 + f2 * density[*cell];
  }
  return weights;
}

}  // namespace fringekit::test
