#pragma once

#include <cstdint>
#include <unordered_map>

#include "fringekit/model/visibilities.hpp"
#include "io/hdf5/file.hpp"

// The part of a UVH5 file that does not grow with its rows.

namespace fringekit::detail {

struct Uvh5Header {
  VisibilityHeader model;
  std::unordered_map<std::int64_t, std::int32_t> antenna_index;  ///< By the file's antenna number.
  double scale = 1;  ///< Brings the samples to the convention in which XX = YY = I.
};

/// All but the precision, which is that of the samples.
Uvh5Header read_uvh5_header(const hdf5::File& file);

/// All but the counts of times, baselines and antennas with data, which follow from the rows.
void write_uvh5_header(hdf5::File& file, const VisibilityHeader& header);

/// Throws ShapeError unless `range` lies within the header's rows and channels.
void require_within(const BlockRange& range, const VisibilityHeader& header);

}  // namespace fringekit::detail
