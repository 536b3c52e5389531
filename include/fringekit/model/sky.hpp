#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "fringekit/model/source.hpp"
#include "fringekit/model/source_arrays.hpp"

namespace fringekit {

/// A sky's sources are those of `sources` and then those of `arrays`. The first are easy to change, and the second take
/// a sixth of the memory.
struct Sky {
  std::vector<Source> sources;
  SourceArrays arrays{};

  std::int64_t size() const { return std::ssize(sources) + arrays.size(); }

  /// Gives a source of either kind. One from `arrays` is put in `scratch`, and lacks its name and patch.
  const Source& at(std::int64_t index, Source& scratch) const {
    if (index < std::ssize(sources)) return sources[index];
    arrays.get(index - std::ssize(sources), scratch);
    return scratch;
  }

  /// Gives a source of either kind, with its name and patch.
  Source named(std::int64_t index) const;
};

/// The same sky with every source in `sources`, in order.
Sky unpacked(const Sky& sky);

/// Keeps what has min_flux_jy < I <= max_flux_jy, where I is `stokes_jy[0]`, and min_radius_rad <= r < max_radius_rad.
struct SkyCuts {
  double min_flux_jy = -std::numeric_limits<double>::infinity();
  double max_flux_jy = std::numeric_limits<double>::infinity();
  Direction centre;  ///< Where r is measured from.
  double min_radius_rad = 0;
  double max_radius_rad = std::numeric_limits<double>::infinity();
};

/// Keeps the order. Throws InputError for a minimum above its maximum, and warns if it leaves nothing.
void apply_cuts(Sky& sky, const SkyCuts& cuts);

}  // namespace fringekit
