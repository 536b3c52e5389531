#include "pipeline/image/shares.hpp"

#include <algorithm>
#include <map>

namespace fringekit::detail {

std::vector<Stretch> share_rows(const std::vector<VisibilitySource*>& windows, const Ranks& ranks) {
  std::map<std::vector<double>, std::vector<std::size_t>> by_channels;
  for (std::size_t window = 0; window < windows.size(); ++window) {
    by_channels[windows[window]->header().frequency_hz].push_back(window);
  }
  std::vector<Stretch> stretches(windows.size());
  for (const auto& [frequency_hz, alike] : by_channels) {
    std::int64_t all = 0;
    for (const std::size_t window : alike) all += windows[window]->header().rows;
    std::int64_t start = share_start(all, ranks.rank(), ranks.count());
    std::int64_t end = share_start(all, ranks.rank() + 1, ranks.count());
    for (const std::size_t window : alike) {
      const std::int64_t rows = windows[window]->header().rows, first = std::clamp<std::int64_t>(start, 0, rows);
      stretches[window] = {window, first, std::clamp<std::int64_t>(end, 0, rows) - first};
      start -= rows;
      end -= rows;
    }
  }
  return stretches;
}

}  // namespace fringekit::detail
