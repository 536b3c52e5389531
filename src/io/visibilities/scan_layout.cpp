#include "io/visibilities/scan_layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fringekit/core/error.hpp"

namespace fringekit::detail {
namespace {

template <class Run>
std::size_t index_of(const std::vector<Run>& runs, std::int64_t first, std::int64_t count, const char* kind) {
  const auto after = std::ranges::upper_bound(runs, first, {}, &Run::first);
  if (after == runs.begin() || first + count > after[-1].first + after[-1].count) {
    throw ShapeError(fmt::format("a block must lie within one {}", kind));
  }
  return after - runs.begin() - 1;
}

}  // namespace

std::size_t ScanLayout::scan_of(const BlockRange& range) const {
  return index_of(scans, range.first_row, range.rows, "scan");
}

std::size_t ScanLayout::window_of(const BlockRange& range) const {
  return index_of(windows, range.first_channel, range.channels, "window");
}

ScanLayout layout_of(const VisibilityHeader& header, const std::optional<Schedule>& schedule) {
  const std::int64_t channels = std::ssize(header.frequency_hz);
  if (!schedule) {
    return {{{header.field_name, header.phase_centre.value_or(Direction{})}}, {{0, header.rows}}, {{0, channels}}};
  }
  const std::int64_t times = count_times(schedule->scans);
  const auto is_sound = [&](const Scan& scan) {
    return scan.times > 0 && scan.field >= 0 && scan.field < std::ssize(schedule->fields);
  };
  const auto has_channels = [](const SpectralWindow& window) { return window.channels > 0; };
  if (times == 0 || header.rows % times != 0 || count_channels(schedule->windows) != channels ||
      !std::ranges::all_of(schedule->scans, is_sound) || !std::ranges::all_of(schedule->windows, has_channels)) {
    throw ShapeError(
        fmt::format("the schedule does not fit a header of {} rows and {} channels", header.rows, channels));
  }
  ScanLayout layout{schedule->fields, {}, {}};
  std::int64_t row = 0, channel = 0;
  for (const Scan& scan : schedule->scans) {
    layout.scans.push_back({row, scan.times * (header.rows / times), scan.field, scan.intent});
    row += layout.scans.back().count;
  }
  for (const SpectralWindow& window : schedule->windows) {
    layout.windows.push_back({channel, window.channels, window.name});
    channel += window.channels;
  }
  return layout;
}

VisibilityHeader window_header(const VisibilityHeader& header, const ScanLayout::Channels& window) {
  VisibilityHeader own = header;
  if (window.count == std::ssize(header.frequency_hz)) return own;
  const auto cut = [&](auto& values) {
    values = {values.begin() + window.first, values.begin() + window.first + window.count};
  };
  cut(own.frequency_hz);
  cut(own.channel_width_hz);
  for (std::vector<float>& spectrum : own.antenna_sigma_jy) {
    if (spectrum.size() != header.frequency_hz.size()) continue;
    cut(spectrum);
    if (std::ranges::count(spectrum, spectrum.front()) == window.count) spectrum.resize(1);
  }
  return own;
}

}  // namespace fringekit::detail
