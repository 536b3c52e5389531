#include "io/plot/overviews.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fringekit/astro/axes.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/core/constants.hpp"

namespace fringekit::detail {
namespace {

constexpr double degree = pi / 180;
constexpr double margin = 1.06;
constexpr Colour dot_colour{24, 84, 168};

// Chooses metres or kilometres, whichever suits the size of the plot.
struct LengthUnit {
  explicit LengthUnit(double half_width_m) : metres(half_width_m < 2000 ? 1 : 1000) {}

  ChartAxis axis(const char* name, double middle_m, double half_width_m) const {
    return {fmt::format("{} ({})", name, metres == 1 ? "m" : "km"), (middle_m - half_width_m) / metres,
            (middle_m + half_width_m) / metres};
  }

  double metres;
};

// Dots shrink as they grow in number, so that they overlap less.
double dot_radius(double count) { return std::clamp(40 / std::pow(count, 0.4), 0.9, 5.0); }

Direction mean_direction(const Sky& sky) {
  Vector3 sum{};
  for (const Source& source : sky.sources) {
    const Vector3 unit = unit_vector(source.direction);
    for (int k = 0; k < 3; ++k) sum[k] += unit[k];
  }
  return {std::fmod(std::atan2(sum[1], sum[0]) + 2 * pi, 2 * pi), std::atan2(sum[2], std::hypot(sum[0], sum[1]))};
}

// Returns degrees east and north of `centre` in the azimuthal equidistant projection.
Point offset_from(const Direction& centre, const Direction& direction) {
  const auto [l, m, n] = direction_cosines(direction, centre);
  const double distance = std::atan2(std::hypot(l, m), n) / degree;
  const double bearing = std::atan2(l, m);
  return {distance * std::sin(bearing), distance * std::cos(bearing)};
}

template <class Visit>
void for_each_baseline(const VisibilitySet& set, const Visit& visit) {
  constexpr std::int64_t block_rows = 1 << 16;
  std::vector<VisibilityRow> rows;
  for (const auto& part : set.parts) {
    if (!part->header().fault.empty()) continue;
    for (std::int64_t first = 0; first < part->header().rows; first += block_rows) {
      part->read_rows(first, std::min(block_rows, part->header().rows - first), rows);
      for (const VisibilityRow& row : rows) {
        if (row.antenna1 != row.antenna2) visit(row.uvw_m[0], row.uvw_m[1]);
      }
    }
  }
}

}  // namespace

Chart draw_layout(const std::string& name, std::span<const Vector3> positions_m, bool is_local) {
  std::array<double, 2> middle_m{};
  double half_width_m = 1;
  for (int k = 0; k < 2; ++k) {
    const auto [least, most] = std::ranges::minmax(positions_m, {}, [k](const Vector3& each) { return each[k]; });
    middle_m[k] = (least[k] + most[k]) / 2;
    half_width_m = std::max(half_width_m, margin * (most[k] - least[k]) / 2);
  }
  const LengthUnit unit(half_width_m);
  Chart chart(name, fmt::format("Antennas: {}", positions_m.size()),
              unit.axis(is_local ? "East" : "x", middle_m[0], half_width_m),
              unit.axis(is_local ? "North" : "y", middle_m[1], half_width_m));
  const double radius = std::max(dot_radius(static_cast<double>(positions_m.size())), 1.5);
  for (const auto& [x, y, z] : positions_m) chart.dot(x / unit.metres, y / unit.metres, radius, dot_colour, 0.75);
  return chart;
}

Chart draw_sky(const std::string& name, const Sky& sky) {
  constexpr double widest_field_deg = 60;
  constexpr double decades = 5;
  const Direction centre = mean_direction(sky);
  double half_width_deg = 1.0 / 60;
  double brightest = -300;
  double faintest = 300;
  const auto log_flux = [](const Source& source) { return std::log10(std::abs(source.stokes_jy[0])); };
  for (const Source& source : sky.sources) {
    const Point offset = offset_from(centre, source.direction);
    half_width_deg = std::max({half_width_deg, margin * std::abs(offset.x), margin * std::abs(offset.y)});
    brightest = std::max(brightest, log_flux(source));
    faintest = std::min(faintest, log_flux(source));
  }
  faintest = std::clamp(faintest, brightest - decades, brightest - 1);

  const bool one_field = half_width_deg <= widest_field_deg;
  const std::string count = fmt::format("Sources: {}", sky.sources.size());
  Chart chart = one_field ? Chart(name,
                                  fmt::format("{},  about RA {:.4f}°, Dec {:.4f}°", count, centre.ra_rad / degree,
                                              centre.dec_rad / degree),
                                  {"East (deg)", half_width_deg, -half_width_deg},
                                  {"North (deg)", -half_width_deg, half_width_deg})
                          : Chart(name, count, {"Right ascension (deg)", 360, 0}, {"Declination (deg)", -90, 90});
  chart.add_colour_scale({"log10 of Stokes I (Jy)", faintest, brightest});

  // Bright sources are drawn last, so that faint ones do not hide them.
  std::vector<std::size_t> order(sky.sources.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t k) { return std::abs(sky.sources[k].stokes_jy[0]); });
  const double least_radius = std::min(dot_radius(static_cast<double>(order.size())), 3.0);
  for (const std::size_t k : order) {
    const Direction& direction = sky.sources[k].direction;
    const double turns = direction.ra_rad / (2 * pi);
    const Point at = one_field ? offset_from(centre, direction)
                               : Point{360 * (turns - std::floor(turns)), direction.dec_rad / degree};
    const double level = std::max((log_flux(sky.sources[k]) - faintest) / (brightest - faintest), 0.0);
    chart.dot(at.x, at.y, least_radius * (1 + 2 * level * level) + level, Chart::colour_at(level));
  }
  return chart;
}

Chart draw_uv_coverage(const std::string& name, const VisibilitySet& set) {
  double half_width_m = 1;
  std::int64_t rows = 0;
  for_each_baseline(set, [&](double u, double v) {
    half_width_m = std::max({half_width_m, margin * std::abs(u), margin * std::abs(v)});
    ++rows;
  });
  const LengthUnit unit(half_width_m);
  Chart chart(name, fmt::format("Cross-correlation rows: {},  each with its mirror image", rows),
              unit.axis("u", 0, half_width_m), unit.axis("v", 0, half_width_m));
  const double radius = dot_radius(2.0 * static_cast<double>(rows));
  for_each_baseline(set, [&](double u, double v) {
    chart.dot(u / unit.metres, v / unit.metres, radius, dot_colour, 0.7);
    chart.dot(-u / unit.metres, -v / unit.metres, radius, dot_colour, 0.7);
  });
  return chart;
}

}  // namespace fringekit::detail
