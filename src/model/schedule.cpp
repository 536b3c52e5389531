#include "fringekit/model/schedule.hpp"

#include <set>
#include <tuple>

#include "core/message.hpp"

namespace fringekit {
namespace {

using detail::require;

constexpr std::int64_t most_times_or_channels = 1'000'000;
constexpr double latest_start_s = 1e9;
/// As many as the readers of files take.
constexpr std::size_t most_pairs = 1 << 16;

void check_fields(const std::vector<Field>& fields, bool drift) {
  require(!drift || fields.size() == 1, "a drift scan looks at the zenith, but the schedule has ", fields.size(),
          " fields");
  std::set<std::string> names;
  for (const Field& field : fields) {
    require(!field.name.empty() || fields.size() == 1, "field ", names.size(),
            " has no name; each of several fields needs one");
    require(names.insert(field.name).second, "two fields are named '", field.name, "'");
  }
}

void check_windows(const std::vector<SpectralWindow>& windows) {
  std::set<std::tuple<double, double, std::int64_t>> seen;
  for (const SpectralWindow& window : windows) {
    require(window.channels >= 1 && window.channels <= most_times_or_channels, "window '", window.name, "' has ",
            window.channels, " channels; expected 1 to ", most_times_or_channels);
    require(seen.emplace(window.first_frequency_hz, window.channel_width_hz, window.channels).second, "window '",
            window.name, "' has the same channels as an earlier one");
  }
  require(count_channels(windows) <= most_times_or_channels, "the windows have ", count_channels(windows),
          " channels; expected at most ", most_times_or_channels);
}

void check_order(const Schedule& schedule, double integration_s) {
  double end_s = 0;
  for (std::size_t number = 1; number <= schedule.scans.size(); ++number) {
    const Scan& scan = schedule.scans[number - 1];
    require(scan.field >= 0 && scan.field < std::ssize(schedule.fields), "scan ", number, " has the field ", scan.field,
            "; expected 0 to ", schedule.fields.size() - 1);
    require(scan.times >= 1 && scan.times <= most_times_or_channels, "scan ", number, " has ", scan.times,
            " integrations; expected 1 to ", most_times_or_channels);
    require(scan.start_s >= 0 && scan.start_s <= latest_start_s, "scan ", number, " starts ", scan.start_s,
            " s after the observation; expected 0 to ", latest_start_s);
    // Sums of times are rounded.
    require(scan.start_s >= end_s * (1 - 1e-14) - 1e-6 * integration_s, "scan ", number, " starts ",
            end_s - scan.start_s, " s before scan ", number - 1, " ends");
    end_s = scan.start_s + static_cast<double>(scan.times) * integration_s;
  }
  require(count_times(schedule.scans) <= most_times_or_channels, "the scans have ", count_times(schedule.scans),
          " integrations; expected at most ", most_times_or_channels);
}

}  // namespace

std::int64_t count_times(const std::vector<Scan>& scans) {
  std::int64_t times = 0;
  for (const Scan& scan : scans) times += scan.times;
  return times;
}

std::int64_t count_channels(const std::vector<SpectralWindow>& windows) {
  std::int64_t channels = 0;
  for (const SpectralWindow& window : windows) channels += window.channels;
  return channels;
}

void check_scans(const Schedule& schedule, const Observation& observation) {
  require(!schedule.fields.empty() && !schedule.scans.empty(), "a schedule needs at least one field and one scan");
  require(observation.integration_s > 0 && observation.integration_s <= latest_start_s, "integration_s is ",
          observation.integration_s, "; expected a time above 0 and at most ", latest_start_s);
  check_fields(schedule.fields, observation.drift);
  check_order(schedule, observation.integration_s);
}

void check_schedule(const Schedule& schedule, const Observation& observation) {
  check_scans(schedule, observation);
  require(!schedule.windows.empty(), "a schedule needs at least one window");
  require(schedule.fields.size() * schedule.windows.size() <= most_pairs, "the schedule has ", schedule.fields.size(),
          " fields and ", schedule.windows.size(), " windows; expected at most ", most_pairs, " pairs of them");
  check_windows(schedule.windows);
}

}  // namespace fringekit
