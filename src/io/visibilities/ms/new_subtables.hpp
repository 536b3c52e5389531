#pragma once

#include <casacore/ms/MeasurementSets/MeasurementSet.h>

#include "fringekit/model/visibilities.hpp"

namespace fringekit::detail::ms {

/// From the start of the first integration to the end of the last, as casacore counts seconds.
struct TimeRange {
  double start_s;
  double end_s;
};

/// Fills the empty subtables of a new set, in which every ID is 0, and sets the main table's keywords.
void write_subtables(casacore::MeasurementSet& set, const VisibilityHeader& header, const TimeRange& times);

}  // namespace fringekit::detail::ms
