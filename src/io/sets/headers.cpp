#include "io/sets/headers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail {
namespace {

using enum Correlation;

bool same_angle(double a, double b) { return std::abs(std::remainder(a - b, 2 * pi)) < 1e-5; }

Correlation with_x_and_y_exchanged(Correlation correlation) {
  return is_linear(correlation) ? std::array{yy, yx, xy, xx}[static_cast<std::size_t>(correlation)] : correlation;
}

void require_size(const char* member, std::size_t size, std::int64_t expected) {
  if (static_cast<std::int64_t>(size) != expected) {
    throw ShapeError(fmt::format("{} has {} values; expected {}", member, size, expected));
  }
}

}  // namespace

bool is_linear(Correlation correlation) { return correlation <= yy; }

bool is_circular(Correlation correlation) { return correlation >= rr && correlation <= ll; }

std::vector<Correlation> decode_correlations(const std::vector<std::int64_t>& codes, const CorrelationCodes& known,
                                             const std::string& place) {
  if (codes.empty()) throw InputError(place + ": is empty");
  std::vector<Correlation> correlations;
  for (const std::int64_t code : codes) {
    const auto index = std::ranges::find(known, code) - known.begin();
    if (index == std::ssize(known)) {
      throw InputError(fmt::format("{}: holds {}; expected products of like feeds or Stokes parameters: {}", place,
                                   code, fmt::join(known, ", ")));
    }
    if (std::ranges::count(codes, code) > 1) throw InputError(fmt::format("{}: holds {} twice", place, code));
    correlations.push_back(static_cast<Correlation>(index));
  }
  return correlations;
}

Mount mount_named(const std::string& name) {
  const std::string word = lower_case(name);
  if (word == "equatorial") return Mount::equatorial;
  return word == "fixed" || word == "phased" || word == "x-y" ? Mount::fixed : Mount::alt_azimuth;
}

std::string frame_name(PolarisationFrame frame) {
  return frame == PolarisationFrame::sky ? "sky" : frame == PolarisationFrame::feeds ? "feeds" : "unknown";
}

PolarisationFrame frame_named(const std::string& name) {
  if (name == "sky") return PolarisationFrame::sky;
  return name == "feeds" ? PolarisationFrame::feeds : PolarisationFrame::unknown;
}

void take_feeds(const std::vector<FeedAngles>& feeds, const std::string& file, VisibilityHeader& header) {
  const bool linear = std::ranges::any_of(header.correlations, is_linear);
  const auto x_east = [](const FeedAngles& pair) { return same_angle(pair[0], pi / 2) && same_angle(pair[1], 0); };
  if (linear && !feeds.empty() && std::ranges::all_of(feeds, x_east)) {
    for (Correlation& correlation : header.correlations) correlation = with_x_and_y_exchanged(correlation);
    header.feeds_renamed = true;
    return;
  }
  // Many Measurement Sets give both feeds the angle of the pair.
  const auto square = [](const FeedAngles& pair) {
    return same_angle(pair[1], pair[0]) || same_angle(pair[1], pair[0] + pi / 2);
  };
  if (linear && !std::ranges::all_of(feeds, square)) {
    warn(file + ": not every y feed is 90 degrees past its x feed; they are read as if so, which keeps Stokes I");
  }
  for (std::size_t k = 0; k < feeds.size(); ++k) header.telescope.antennas[k].feed_angle_rad = feeds[k][0];
}

FeedAngles feed_angles(const VisibilityHeader& header, std::size_t antenna) {
  const double angle = header.telescope.antennas[antenna].feed_angle_rad;
  return {angle, std::ranges::any_of(header.correlations, is_circular) ? angle : angle + pi / 2};
}

void require_writable(const VisibilityHeader& header, const std::string& file) {
  if (header.rows < 1 || header.frequency_hz.empty() || header.correlations.empty()) {
    throw InputError(file + ": needs at least one row, channel and correlation");
  }
  require_size("channel_width_hz", header.channel_width_hz.size(), std::ssize(header.frequency_hz));
}

void require_within(const BlockRange& range, const VisibilityHeader& header) {
  const std::int64_t channels = std::ssize(header.frequency_hz);
  if (std::min({range.first_row, range.rows, range.first_channel, range.channels}) < 0 ||
      range.rows > header.rows - range.first_row || range.channels > channels - range.first_channel) {
    throw ShapeError(
        fmt::format("a block of {} rows from {} and {} channels from {} is not within {} rows and {} channels",
                    range.rows, range.first_row, range.channels, range.first_channel, header.rows, channels));
  }
}

template <class Real>
void require_fit(const VisibilityBlock<Real>& block, const VisibilityHeader& header) {
  require_within(block.range, header);
  const std::int64_t samples = block.range.rows * block.range.channels * std::ssize(header.correlations);
  require_size("a block's rows", block.rows.size(), block.range.rows);
  require_size("a block's vis", block.vis.size(), samples);
  if (!block.weight.empty()) require_size("a block's weight", block.weight.size(), samples);
  if (!block.flagged.empty()) require_size("a block's flagged", block.flagged.size(), samples);
  const std::int64_t antennas = std::ssize(header.telescope.antennas);
  for (const VisibilityRow& row : block.rows) {
    if (std::min(row.antenna1, row.antenna2) < 0 || std::max(row.antenna1, row.antenna2) >= antennas) {
      throw InputError(fmt::format("a row joins antennas {} and {}, but the telescope has {}", row.antenna1,
                                   row.antenna2, antennas));
    }
  }
}

template void require_fit(const VisibilityBlock<float>&, const VisibilityHeader&);
template void require_fit(const VisibilityBlock<double>&, const VisibilityHeader&);

}  // namespace fringekit::detail
