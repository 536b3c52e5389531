#include "pipeline/image/schedule.hpp"

#include <algorithm>
#include <limits>

namespace fringekit::detail {

JobSize::JobSize(const ImageJob& job)
    : of_plane(job.planes.channels.size()), narrowest_row(std::numeric_limits<std::int64_t>::max()) {
  for (std::size_t window = 0; window < job.windows.size(); ++window) {
    const VisibilityHeader& header = job.windows[window]->header();
    rows += header.rows;
    widest_row = std::max<std::int64_t>(widest_row, std::ssize(header.frequency_hz));
    for (std::size_t plane = 0; plane < of_plane.size(); ++plane) {
      const std::int64_t width = std::ssize(job.planes.channels[plane][window]);
      if (width > 0) narrowest_row = std::min(narrowest_row, width);
      of_plane[plane] += header.rows * width;
      total += header.rows * width;
    }
  }
  largest_plane = *std::max_element(of_plane.begin(), of_plane.end());
}

std::vector<Block> next_blocks(const ImageJob& job, const JobSize& size, std::int64_t first_plane,
                               std::int64_t capacity) {
  std::int64_t end = first_plane + 1;
  std::int64_t samples = size.of_plane[first_plane];
  while (end < job.planes.count() && samples + size.of_plane[end] <= capacity) samples += size.of_plane[end++];

  const Block empty{first_plane, end - first_plane, {}};
  std::vector<Block> blocks{empty};
  std::int64_t room = capacity;
  for (std::size_t window = 0; window < job.windows.size(); ++window) {
    std::int64_t width = 0;
    for (std::int64_t plane = first_plane; plane < end; ++plane)
      width += std::ssize(job.planes.channels[plane][window]);
    const std::int64_t rows = width > 0 ? job.windows[window]->header().rows : 0;
    for (std::int64_t row = 0; row < rows;) {
      if (room < width) {
        blocks.push_back(empty);
        room = capacity;
      }
      const std::int64_t taken = std::min(rows - row, room / width);
      blocks.back().stretches.push_back({window, row, taken});
      room -= taken * width;
      row += taken;
    }
  }
  return blocks;
}

}  // namespace fringekit::detail
