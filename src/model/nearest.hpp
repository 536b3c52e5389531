#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

namespace fringekit::detail {

/// The entry of a table that each frequency takes: the nearest, and the first of two that are as near. The table may be
/// in any order, and an empty one gives 0.
inline std::vector<std::size_t> nearest_entries(const std::vector<double>& table_hz,
                                                const std::vector<double>& frequency_hz) {
  std::map<double, std::size_t> sorted;
  for (std::size_t entry = 0; entry < table_hz.size(); ++entry) sorted.emplace(table_hz[entry], entry);
  std::vector<std::size_t> entries(frequency_hz.size());
  for (std::size_t k = 0; k < entries.size() && !sorted.empty(); ++k) {
    const double hz = frequency_hz[k];
    const auto above = sorted.lower_bound(std::min(hz, sorted.rbegin()->first));
    const auto below = above == sorted.begin() ? above : std::prev(above);
    entries[k] = std::min(std::pair(std::abs(below->first - hz), below->second),
                          std::pair(std::abs(above->first - hz), above->second))
                     .second;
  }
  return entries;
}

}  // namespace fringekit::detail
