#include "operators/predictors/plane_sums.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

#include "core/message.hpp"
#include "core/series.hpp"
#include "fringekit/core/launch.hpp"
#include "model/parallel.hpp"
#include "operators/predictors/model_layout.hpp"

namespace fringekit::detail {
namespace {

/// The side of a square of pixels. The fringes of its columns stay in a core's nearest cache.
constexpr Index tile = 128;

constexpr int baselines = PlaneSums::baselines;

/// The real parts for all the baselines, and then the imaginary parts.
using Fringes = std::array<double, std::size_t{2} * baselines>;

/// For each pixel along one axis. `across` is the other cosine at the image's middle.
std::vector<Fringes> fringes_along(int axis, double first, double step, Index count, double across,
                                   std::span<const Probe> probes) {
  std::array<double, baselines> along{}, w{}, chirp{};
  for (std::size_t k = 0; k < probes.size(); ++k) {
    along[k] = probes[k].uvw[axis];
    w[k] = probes[k].uvw[2];
    chirp[k] = probes[k].chirp[axis];
  }
  std::vector<Fringes> all(count);
  for (Index pixel = 0; pixel < count; ++pixel) {
    const double cosine = first + static_cast<double>(pixel) * step;
    const double n = std::sqrt(std::max(1 - cosine * cosine - across * across, 0.0));
    const double s = static_cast<double>(2 * pixel + 1 - count) / static_cast<double>(count), bend = std::asin(s) - s;
    FRINGEKIT_SIMD
    for (int k = 0; k < baselines; ++k) {
      const math::SinCos<double> phasor = series_phasor<double>(along[k] * cosine + w[k] * (n - 1) + chirp[k] * bend);
      all[pixel][k] = phasor.cos;
      all[pixel][baselines + k] = phasor.sin;
    }
  }
  return all;
}

FRINGEKIT_INLINED inline void add_term(double jy, const Fringes& fringes, Fringes& sums) {
  FRINGEKIT_SIMD
  for (std::size_t k = 0; k < sums.size(); ++k) sums[k] = multiply_add(jy, fringes[k], sums[k]);
}

/// The two sums keep a core's multipliers busy.
void add_pixels(const double* jy, const Fringes* fringes, Index count, Fringes& total) {
  Fringes even{}, odd{};
  for (Index x = 0; x + 1 < count; x += 2) {
    add_term(jy[x], fringes[x], even);
    add_term(jy[x + 1], fringes[x + 1], odd);
  }
  if (count % 2 == 1) add_term(jy[count - 1], fringes[count - 1], even);
  for (std::size_t k = 0; k < total.size(); ++k) total[k] += even[k] + odd[k];
}

using Lanes = std::array<double, 8>;

double sum_of(const Lanes& lanes) { return std::accumulate(lanes.begin(), lanes.end(), 0.0); }

/// A tile's sums, in lanes that suit a core's vectors.
struct TileSums {
  void add(const double* jy, Index count) {
    constexpr Index lanes = std::tuple_size_v<Lanes>;
    TileSums sums = *this;
    const auto add_one = [&sums](Index lane, double one) {
      sums.flux[lane] += one;
      sums.absolute[lane] += std::abs(one);
      sums.squares[lane] += one * one;
    };
    Index x = 0;
    for (; x + lanes <= count; x += lanes) {
      FRINGEKIT_SIMD
      for (Index lane = 0; lane < lanes; ++lane) add_one(lane, jy[x + lane]);
    }
    for (; x < count; ++x) add_one(0, jy[x]);
    *this = sums;
  }

  Lanes flux{};
  Lanes absolute{};
  Lanes squares{};
};

}  // namespace

PlaneSums::PlaneSums(const ModelPlane& plane, const PixelGrid& grid, double largest_jy)
    : grid_(grid), pixels_(plane.read()), tiles_across_(ceil_div(grid.width, tile)) {
  require(std::ssize(pixels_) == grid.width * grid.height, plane.name, ": does not have the grid's size");
  stretches_.resize(grid.height * tiles_across_);
  std::vector<Totals> strips(ceil_div(grid.height, tile));
  for_each_range(grid.height, tile, [&](Index first, Index end) {
    Totals strip;
    std::vector<TileSums> tiles(tiles_across_);
    for (Index y = first; y < end; ++y) {
      for (Index across = 0; across < tiles_across_; ++across) {
        const double* const start = &pixels_[y * grid.width + across * tile];
        const double* stop = start + std::min(tile, grid.width - across * tile);
        const double* const jy = std::find_if(start, stop, [](double one) { return one != 0; });
        if (jy == stop) continue;
        while (stop[-1] == 0) --stop;
        stretches_[across * grid.height + y] = {static_cast<std::uint8_t>(jy - start),
                                                static_cast<std::uint8_t>(stop - jy)};
        tiles[across].add(jy, stop - jy);
      }
    }
    for (const TileSums& sums : tiles) {
      strip.absolute_jy += sum_of(sums.absolute);
      strip.squares_jy2 += sum_of(sums.squares);
      strip.smooth_jy += std::abs(sum_of(sums.flux));
    }
    strips[first / tile] = strip;
  });
  for (const Totals& strip : strips) {
    totals_.absolute_jy += strip.absolute_jy;
    totals_.squares_jy2 += strip.squares_jy2;
    totals_.smooth_jy += strip.smooth_jy;
  }
  const auto holds = [&](double jy) { return std::abs(jy) <= largest_jy; };
  require(holds(totals_.absolute_jy) || std::ranges::all_of(pixels_, holds), plane.name,
          ": has a pixel that is not finite");
}

std::array<double, baselines> PlaneSums::amplitudes_jy(std::span<const Probe> probes) const {
  const Vector3 middle = middle_of(grid_);
  const std::vector<Fringes> of_columns = fringes_along(0, grid_.first_l, grid_.step_l, grid_.width, middle[1], probes);
  const std::vector<Fringes> of_rows = fringes_along(1, grid_.first_m, grid_.step_m, grid_.height, middle[0], probes);
  std::vector<Fringes> row_sums(grid_.height);
  for_each_range(grid_.height, tile, [&](Index first, Index end) {
    for (Index across = 0; across < tiles_across_; ++across) {
      for (Index y = first; y < end; ++y) {
        const Stretch stretch = stretches_[across * grid_.height + y];
        const Index x = across * tile + stretch.first;
        if (stretch.count > 0) add_pixels(&pixels_[y * grid_.width + x], &of_columns[x], stretch.count, row_sums[y]);
      }
    }
  });
  std::array<double, baselines> amplitudes{};
  for (std::size_t k = 0; k < probes.size(); ++k) {
    const auto value = [k](const Fringes& parts) { return std::complex(parts[k], parts[baselines + k]); };
    std::complex<double> sum;
    for (Index y = 0; y < grid_.height; ++y) sum += value(row_sums[y]) * value(of_rows[y]);
    amplitudes[k] = std::abs(sum);
  }
  return amplitudes;
}

}  // namespace fringekit::detail
