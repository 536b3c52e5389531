#pragma once

#include <functional>

#include "fringekit/model/solutions.hpp"
#include "fringekit/model/source.hpp"

namespace fringekit::detail {

/// For each table, the entry that a direction takes along its axis of directions.
using DirectionEntries = std::vector<std::int64_t>;

/// A sky's sources, grouped by the solutions that they take. The groups are in the order of their first sources.
struct SkyDirections {
  std::vector<DirectionEntries> entries;  ///< One or more.
  std::vector<std::int32_t> of_source;    ///< Empty if there is only one.
};

bool has_several_directions(const Solutions& solutions);

/// `source_at` gives a source with its name and patch. Throws InputError if a table with several directions has none
/// for a source, or more than one.
SkyDirections directions_of(const Solutions& solutions, std::int64_t sources,
                            const std::function<const Source&(std::int64_t)>& source_at);

}  // namespace fringekit::detail
