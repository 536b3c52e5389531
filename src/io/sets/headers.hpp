#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/visibilities.hpp"

// What the readers and writers of both formats do with a header.

namespace fringekit::detail {

bool is_linear(Correlation correlation);
bool is_circular(Correlation correlation);

/// The numbers that a format gives the correlations, in the order of the enumeration.
using CorrelationCodes = std::array<int, 12>;

/// Throws InputError, starting with `place`, unless the codes are known, distinct and more than none.
std::vector<Correlation> decode_correlations(const std::vector<std::int64_t>& codes, const CorrelationCodes& known,
                                             const std::string& place);

/// In any letter case. A mount that is not known is taken as alt-azimuth.
Mount mount_named(const std::string& name);

std::string frame_name(PolarisationFrame frame);
PolarisationFrame frame_named(const std::string& name);

/// The angles of an antenna's x and y, or r and l, from north through east.
using FeedAngles = std::array<double, 2>;

/// Sets the antennas' feed angles, and exchanges x and y in its correlations if x is east and y north.
void take_feeds(const std::vector<FeedAngles>& feeds, const std::string& file, VisibilityHeader& header);

/// The angles to write for one antenna.
FeedAngles feed_angles(const VisibilityHeader& header, std::size_t antenna);

/// Throws InputError, starting with `file`, for a header that a sink cannot take.
void require_writable(const VisibilityHeader& header, const std::string& file);

/// Throws ShapeError unless `range` lies within the header's rows and channels.
void require_within(const BlockRange& range, const VisibilityHeader& header);

/// The same, and unless the block's arrays have its range's size and its antennas are the telescope's.
template <class Real>
void require_fit(const VisibilityBlock<Real>& block, const VisibilityHeader& header);

}  // namespace fringekit::detail
