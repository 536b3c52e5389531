#pragma once

#include <casacore/ms/MeasurementSets/MeasurementSet.h>

#include "io/visibilities/scan_layout.hpp"

namespace fringekit::detail::ms {

/// From the start of the first integration to the end of the last, as casacore counts seconds.
struct TimeRange {
  double start_s;
  double end_s;
};

/// The scans' distinct intents in the order of their first use, which are the rows of STATE.
std::vector<std::string> intents_of(const ScanLayout& layout);

/// Fills the empty subtables of a new set, and sets the main table's keywords. Fields and windows keep their numbers,
/// and a window's is also that of its data description.
void write_subtables(casacore::MeasurementSet& set, const VisibilityHeader& header, const ScanLayout& layout,
                     const TimeRange& times);

}  // namespace fringekit::detail::ms
