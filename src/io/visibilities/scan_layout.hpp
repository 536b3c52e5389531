#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/schedule.hpp"

namespace fringekit::detail {

/// Which of a new file's rows are in which scan, and which of its channels are in which window.
struct ScanLayout {
  struct Rows {
    std::int64_t first = 0;
    std::int64_t count = 0;
    int field = 0;
    std::string intent{};
  };

  struct Channels {
    std::int64_t first = 0;
    std::int64_t count = 0;
    std::string name{};
  };

  /// The indices of the scan and the window that hold the range. Each throws ShapeError if no one does.
  std::size_t scan_of(const BlockRange& range) const;
  std::size_t window_of(const BlockRange& range) const;

  std::vector<Field> fields;
  std::vector<Rows> scans;
  std::vector<Channels> windows;
};

/// Without a schedule there is one of each. Throws ShapeError if the schedule does not fit the header.
ScanLayout layout_of(const VisibilityHeader& header, const std::optional<Schedule>& schedule = std::nullopt);

/// The header with only these channels, and with their noise.
VisibilityHeader window_header(const VisibilityHeader& header, const ScanLayout::Channels& window);

}  // namespace fringekit::detail
