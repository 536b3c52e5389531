#pragma once

#include "stream/row_summary.hpp"

// A model that is added to a column's values, or subtracted from them, must be on their axes.

namespace fringekit::detail {

struct FrameChange {
  PolarisationFrame from = PolarisationFrame::sky;
  PolarisationFrame to = PolarisationFrame::sky;
  std::vector<Antenna> antennas{};  ///< With their mounts and the angles of their feeds.
  bool stores_y_as_x = false;       ///< Whether the column's own X is the feed that the header calls y.

  bool turns() const { return from != to; }
};

/// How to bring a part's model to the frame of `ModelColumn::frame_to_match`. `polarised` tells whether it may have Q
/// or U. Throws InputError if it cannot be turned, or if the result would depend on a mount that is not known.
FrameChange frame_change(const RowSummary& part, const SkyPredictionSettings& settings, bool polarised,
                         std::optional<PolarisationFrame> wanted);

}  // namespace fringekit::detail
