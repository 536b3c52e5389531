#pragma once

// How `tensor_cores.cpp` shares out its square of rows, which come in panels.

#include <algorithm>
#include <limits>

#include "correlate/pass.hpp"

namespace fringekit::detail {

/// A team has a tile of the square over a range of sources. Where the tile has too few left panels for every warp, the
/// warps form crews, which take the sources in turn.
template <class Real>
class SquareCut {
 public:
  static constexpr int warps = 8;
  static constexpr int panel_rows = 16;
  static constexpr int left_panels = is_single<Real> ? 2 : 1;  ///< Of a warp.
  static constexpr int most_right_panels = 8;

  /// A tile that is the whole square has the same rows on both sides, and loads them once.
  static constexpr int fewest_right_panels(bool whole_square) { return whole_square ? 2 : 4; }

  int right_panels = 0;
  int crews = 1;
  int tiles_across = 1;
  int tiles = 1;
  int parts = 1;

  /// With `group_products`, the widest tiles are summed by those.
  SquareCut(const Pass<Real>& pass, int multiprocessors, bool group_products) : group_products_(group_products) {
    const int panels = (pass.stations * pass.order + panel_rows - 1) / panel_rows;
    if (panels <= most_right_panels) {
      right_panels = std::max(panels, fewest_right_panels(true));
      while (left_panels * warps / (2 * crews) >= right_panels) crews *= 2;
      if (crews <= 2 && step_time(most_right_panels, 1) < step_time(right_panels, 1)) right_panels = most_right_panels;
    } else {
      choose_tiles(panels);
    }
    choose_parts(pass, multiprocessors);
  }

 private:
  /// The unit of time is a warp's own products with one right panel. These were measured on an H100.
  static constexpr double staging_time = 1.5, group_step_time = 6, team_overhead = 80;

  double step_time(int right, int crew_count) const {
    return (group_products_ && right == most_right_panels ? group_step_time : right + staging_time) / crew_count;
  }

  /// Each warp stages one right panel at most.
  void choose_tiles(int panels) {
    double shortest = std::numeric_limits<double>::infinity();
    for (int right = most_right_panels; right >= fewest_right_panels(false); --right) {
      for (int crew_count = 1; crew_count * right <= warps; ++crew_count) {
        const int left = left_panels * warps / crew_count;
        const int across = (panels + right - 1) / right, all = across * ((panels + left - 1) / left);
        if (all * step_time(right, crew_count) >= shortest) continue;
        shortest = all * step_time(right, crew_count);
        right_panels = right;
        crews = crew_count;
        tiles_across = across;
        tiles = all;
      }
    }
  }

  void choose_parts(const Pass<Real>& pass, int multiprocessors) {
    const double all_steps = step_time(right_panels, crews) * pass.sources * pass.order / 8;
    const int most_parts = std::min(pass.most_parts, (pass.sources + 31) / 32);
    const int first_waves = tiles / multiprocessors + 1;
    double shortest = std::numeric_limits<double>::infinity();
    for (int waves = first_waves; waves <= 8 * first_waves; waves += first_waves) {
      const int count = std::clamp(waves * multiprocessors / tiles, 1, most_parts);
      const auto rounds = static_cast<double>(ceil_div(Index{count} * tiles, multiprocessors));
      const double time = rounds * (all_steps / count + team_overhead);
      if (time < shortest) parts = count;
      shortest = std::min(shortest, time);
    }
  }

  bool group_products_;
};

}  // namespace fringekit::detail
