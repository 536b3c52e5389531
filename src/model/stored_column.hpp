#pragma once

#include <cstdint>
#include <vector>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail {

/// What a file's column can tell before `begin`, beyond a `ModelColumn`. Parts are numbered as in its `visibilities`.
class StoredColumn {
 public:
  virtual ~StoredColumn() = default;

  /// Whether, in this frame, the file's own X is the feed that the part's header calls y.
  virtual bool stores_y_as_x(std::size_t part, PolarisationFrame frame) const = 0;

  /// The flags of whole rows, as (row, channel, correlation).
  virtual std::vector<std::uint8_t> read_flags(std::size_t part, std::int64_t first_row, std::int64_t rows) const = 0;
};

}  // namespace fringekit::detail
