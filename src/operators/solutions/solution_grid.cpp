#include "operators/solutions/solution_grid.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>
#include <optional>

#include "astro/mjd.hpp"
#include "core/message.hpp"
#include "fringekit/astro/time.hpp"

namespace fringekit::detail {
namespace {

constexpr double day_s = 86400;

/// Two times that are this nearly as close to a row count as equally close. UVH5's times step by 40 microseconds.
constexpr double time_tie_s = 2e-4;

/// How far a row or a channel may be from its solution, in the steps of their axis.
constexpr double most_steps = 1.001;

/// The nearest entry of a rising axis. The higher of two must be nearer by more than `margin`.
std::int64_t nearest(const std::vector<double>& axis, double value, double margin) {
  const std::int64_t above = std::ranges::lower_bound(axis, value) - axis.begin();
  if (above == 0) return 0;
  if (above == std::ssize(axis)) return above - 1;
  const double low = axis[above - 1], high = axis[above], most = (high - low) / 100;
  return (value - low) - (high - value) > std::min(margin, most) ? above : above - 1;
}

/// Whether the two values are within a step of the axis's ends.
bool reaches(const std::vector<double>& axis, double least, double most) {
  if (axis.size() < 2) return true;
  const double first_step = axis[1] - axis.front(), last_step = axis.back() - axis[axis.size() - 2];
  return least >= axis.front() - most_steps * first_step && most <= axis.back() + most_steps * last_step;
}

/// A value, and the entries of an axis on either side of it.
struct Hole {
  double value;
  double below;
  double above;
};

/// Finds a value that is more than a step from both its neighbours. Solution intervals may differ in length, so the
/// step is the axis's median gap, or the lesser of the gaps next to theirs if that is more. One of those may be a hole
/// too.
std::optional<Hole> first_in_hole(const std::vector<double>& axis, const std::vector<double>& values) {
  if (axis.size() < 3) return std::nullopt;
  std::vector<double> gaps(axis.size() - 1);
  std::transform(axis.begin() + 1, axis.end(), axis.begin(), gaps.begin(), std::minus());
  std::vector<double> sorted = gaps;
  std::ranges::sort(sorted);
  const double median = sorted[(sorted.size() - 1) / 2];
  for (const double value : values) {
    const std::size_t above = std::ranges::lower_bound(axis, value) - axis.begin();
    if (above == 0 || above == axis.size()) continue;
    const double step =
        std::max(median, std::min(gaps[above > 1 ? above - 2 : above], gaps[above < gaps.size() ? above : above - 2]));
    if (std::min(value - axis[above - 1], axis[above] - value) > most_steps * step) {
      return Hole{value, axis[above - 1], axis[above]};
    }
  }
  return std::nullopt;
}

bool is_flagged(double value) { return !std::isfinite(value); }

void require_antennas(const Solutions& solutions, const SolutionTable& table, const std::vector<std::string>& needed) {
  if (table.antennas.empty()) return;
  const auto is_missing = [&](const std::string& name) { return std::ranges::count(table.antennas, name) == 0; };
  const auto missing = std::ranges::find_if(needed, is_missing);
  if (missing == needed.end()) return;
  require(!std::ranges::all_of(needed, is_missing), solutions.name, ": ", table.name, " has antennas such as '",
          table.antennas.front(), "', but none of the observation's, such as '", *missing,
          "'; they are matched by name");
  require(solutions.flagged != FlaggedGains::refuse, solutions.name, ": ", table.name, " has no antenna '", *missing,
          "'; to take its solutions as flagged, give --flagged-gains or gains.flagged");
}

}  // namespace

double mjd_seconds(const JulianDate& time) {
  const double day = std::floor(time.day - mjd_origin + time.fraction);
  // A day with a leap second is longer, but the next still starts at a multiple of 86400.
  const double length_s = std::round(seconds_between({mjd_origin + day, 0}, {mjd_origin + day + 1, 0}));
  return day * day_s + (time.day - mjd_origin - day + time.fraction) * length_s;
}

bool has_flagged_values(const Solutions& solutions) {
  return std::ranges::any_of(solutions.tables,
                             [](const SolutionTable& table) { return std::ranges::any_of(table.values, is_flagged); });
}

void require_solutions_for(const Solutions& solutions, const SolutionNeeds& needs) {
  constexpr const char* advice = "; to take the nearest solutions all the same, give --nearest-gains or gains.nearest";
  std::vector<double> times_s(needs.times.size());
  std::ranges::transform(needs.times, times_s.begin(), mjd_seconds);
  const double first_s = times_s.front(), last_s = times_s.back();
  const auto [lowest_hz, highest_hz] = std::ranges::minmax(needs.frequency_hz);
  for (const SolutionTable& table : solutions.tables) {
    require_antennas(solutions, table, needs.antennas);
    require(!table.circular || needs.circular, solutions.name, ": ", table.name,
            " is for circular feeds, but the observation's are not circular");
    if (solutions.any_distance) continue;
    if (!reaches(table.time_mjd_s, first_s, last_s)) {
      throw InputError(message(solutions.name, ": ", table.name, " runs from ", std::fixed, std::setprecision(1),
                               table.time_mjd_s.front(), " to ", table.time_mjd_s.back(),
                               " in MJD seconds, but the rows from ", first_s, " to ", last_s, advice));
    }
    if (!reaches(table.frequency_hz, lowest_hz, highest_hz)) {
      throw InputError(message(solutions.name, ": ", table.name, " runs from ", table.frequency_hz.front(), " to ",
                               table.frequency_hz.back(), " Hz, but the channels from ", lowest_hz, " to ", highest_hz,
                               advice));
    }
    if (const auto hole = first_in_hole(table.time_mjd_s, times_s)) {
      throw InputError(message(solutions.name, ": ", table.name, " has no solutions between ", std::fixed,
                               std::setprecision(1), hole->below, " and ", hole->above,
                               " in MJD seconds, but there are rows at ", hole->value, advice));
    }
    if (const auto hole = first_in_hole(table.frequency_hz, needs.frequency_hz)) {
      throw InputError(message(solutions.name, ": ", table.name, " has no solutions between ", hole->below, " and ",
                               hole->above, " Hz, but there is a channel at ", hole->value, advice));
    }
  }
}

SolutionGrid::SolutionGrid(const Solutions& solutions, const std::vector<Antenna>& antennas,
                           const std::vector<double>& frequency_hz)
    : solutions_(solutions),
      channel_offsets_(frequency_hz.size() * tables()),
      antenna_offsets_(antennas.size() * tables()) {
  for (std::int64_t k = 0; k < tables(); ++k) {
    const SolutionTable& table = solutions.tables[k];
    for (std::int64_t channel = 0; channel < std::ssize(frequency_hz); ++channel) {
      channel_offsets_[channel * tables() + k] =
          nearest(table.frequency_hz, frequency_hz[channel], 0) * axis_size(table.antennas) * table.polarisations;
    }
    std::map<std::string, std::int64_t> named;
    for (const std::string& name : table.antennas) named.emplace(name, std::ssize(named) * table.polarisations);
    for (std::int64_t antenna = 0; antenna < std::ssize(antennas) && !named.empty(); ++antenna) {
      const auto found = named.find(antennas[antenna].name);
      antenna_offsets_[antenna * tables() + k] = found != named.end() ? found->second : missing;
    }
  }
}

std::vector<std::int64_t> SolutionGrid::time_offsets(const JulianDate& time) const {
  const double seconds = mjd_seconds(time);
  std::vector<std::int64_t> offsets;
  offsets.reserve(tables());
  for (const SolutionTable& table : solutions_.tables) {
    offsets.push_back(nearest(table.time_mjd_s, seconds, time_tie_s) * values_in_direction(table) /
                      axis_size(table.time_mjd_s));
  }
  return offsets;
}

std::vector<std::uint8_t> SolutionGrid::flagged(const std::vector<DirectionEntries>& directions,
                                                const std::vector<std::int64_t>& time_offsets,
                                                std::int64_t first_channel, std::int64_t channels) const {
  const std::int64_t antennas = std::ssize(antenna_offsets_) / tables();
  std::vector<std::uint8_t> flags(antennas * channels);
  for (std::int64_t k = 0; k < tables(); ++k) {
    const SolutionTable& table = solutions_.tables[k];
    const auto is_flagged_at = [&](std::int64_t offset) {
      return std::ranges::any_of(directions, [&](const DirectionEntries& entries) {
        const auto first = table.values.begin() + entries[k] * values_in_direction(table) + time_offsets[k] + offset;
        return std::any_of(first, first + table.polarisations, is_flagged);
      });
    };
    for (std::int64_t antenna = 0; antenna < antennas; ++antenna) {
      const std::int64_t own = antenna_offsets(antenna)[k];
      bool flag = false;
      for (std::int64_t channel = 0, last = missing; channel < channels; ++channel) {
        const std::int64_t offset = channel_offsets_[(first_channel + channel) * tables() + k];
        if (offset != last) flag = own == missing || is_flagged_at(own + offset);
        last = offset;
        if (flag) flags[antenna * channels + channel] = 1;
      }
    }
  }
  return flags;
}

}  // namespace fringekit::detail
