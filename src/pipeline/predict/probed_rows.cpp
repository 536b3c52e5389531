#include "pipeline/predict/probed_rows.hpp"

#include <algorithm>
#include <cmath>

namespace fringekit::detail {

ProbedRows::ProbedRows(VisibilitySource& source, const PixelGrid& grid)
    : source_(source),
      frame_(grid, source.header()),
      extent_{static_cast<double>(grid.width) * grid.step_l, static_cast<double>(grid.height) * grid.step_m} {
  const auto [l, m, n] = middle_of(grid);
  slope_ = {l / n, m / n};
}

void ProbedRows::read_rows(std::int64_t first_row, std::int64_t count, std::vector<VisibilityRow>& rows) {
  source_.read_rows(first_row, count, rows);
  for (const VisibilityRow& row : rows) {
    // A row of no length holds the whole flux, which would hide how far the cross-correlations cancel.
    if (!is_placed(row) || row.uvw_m == Vector3{}) continue;
    const Vector3 uvw_m = frame_.uvw_m(row);
    const auto keep = [&](Kept& kept, double score) {
      if (score < kept.score) kept = {score, uvw_m};
    };
    const auto [x, y] = fringes_of(uvw_m);
    const double square = x * x + y * y;
    auto& alike = kept_[std::clamp(std::ilogb(square), -lengths / 2, lengths / 2 - 1) + lengths / 2];
    keep(alike[(x * y < 0 ? 2 : 0) + (std::abs(x) < std::abs(y) ? 1 : 0)], square);
    keep(alike.back(), std::abs(x * y));
  }
}

std::vector<Vector3> ProbedRows::uvw_m() const {
  std::vector<Vector3> all;
  for (const auto& alike : kept_) {
    for (const Kept& kept : alike) {
      if (std::isfinite(kept.score) && std::ranges::count(all, kept.uvw_m) == 0) all.push_back(kept.uvw_m);
    }
  }
  std::ranges::stable_sort(all, {}, [&](const Vector3& uvw_m) {
    const auto [x, y] = fringes_of(uvw_m);
    return x * x + y * y;
  });
  return all;
}

Probe ProbedRows::leak_into(const Vector3& uvw, double reach) const {
  const std::array<double, 2> fringes = fringes_of(uvw);
  const int axis = std::abs(fringes[0]) > std::abs(fringes[1]) ? 0 : 1;
  Probe probe{uvw};
  probe.uvw[axis] -= std::clamp(fringes[axis], -reach, reach) / extent_[axis];
  probe.chirp[axis] = -std::copysign(reach / 2, fringes[axis]);
  return probe;
}

Probe ProbedRows::worst_leak_into(const Vector3& uvw, double reach) const {
  const auto [x, y] = fringes_of(uvw);
  const double share = reach / std::max(std::hypot(x, y), reach);
  return {{uvw[0] - share * x / extent_[0], uvw[1] - share * y / extent_[1], uvw[2]}, leak_into(uvw, reach).chirp};
}

}  // namespace fringekit::detail
