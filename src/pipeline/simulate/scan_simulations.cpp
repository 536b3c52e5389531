#include "pipeline/simulate/scan_simulations.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "fringekit/astro/scheduling.hpp"
#include "fringekit/astro/time.hpp"
#include "fringekit/pipeline/schedule.hpp"
#include "operators/scene/checks.hpp"
#include "operators/scene/screen.hpp"
#include "pipeline/simulate/header.hpp"

namespace fringekit {
namespace detail {
namespace {

/// Appends a window's channels. Each axis of the noise that has one entry for all is written out.
void append_window(const VisibilityHeader& window, VisibilityHeader& header) {
  const auto append = [](auto& values, const auto& more) { values.insert(values.end(), more.begin(), more.end()); };
  append(header.frequency_hz, window.frequency_hz);
  append(header.channel_width_hz, window.channel_width_hz);
  const auto& added = window.antenna_sigma_jy;
  auto& sigmas_jy = header.antenna_sigma_jy;
  if (added.size() > sigmas_jy.size()) {
    sigmas_jy.resize(added.size(), sigmas_jy.empty() ? std::vector<float>{} : sigmas_jy.front());
  }
  for (std::size_t antenna = 0; antenna < sigmas_jy.size(); ++antenna) {
    const std::vector<float>& spectrum = added[added.size() > 1 ? antenna : 0];
    append(sigmas_jy[antenna], spectrum);
    sigmas_jy[antenna].resize(header.frequency_hz.size(), spectrum.front());
  }
}

}  // namespace

ScanSimulations::ScanSimulations(const Simulation& whole, const Schedule& schedule)
    : whole_(whole), schedule_(schedule), current_(whole) {
  check_schedule(schedule, whole.observation);
  offsets_ = scan_offsets(schedule.scans, whole.observation.integration_s);
  if (const auto& table = whole.gain_table; table && table->times != 1) {
    const std::int64_t times = count_times(schedule.scans);
    require(table->times == times, "the gain table has ", table->times,
            " times; expected 1, or one for each of the scans' ", times, " integrations");
    require(std::ssize(table->values) % times == 0, "the gain table has ", table->values.size(),
            " values; expected equally many for each of its ", times, " times");
  }
  if (auto& gains = current_.random_gains) gains->seed = instrument_seed(whole, gains->seed);
  if (auto& errors = current_.pointing_errors) errors->seed = instrument_seed(whole, errors->seed);
  if (whole.ionosphere) current_.ionosphere = settled_ionosphere(whole);
  // A scan's automatic seed follows its own times and channels. A given seed moves all those alike, to start at itself.
  if (whole.noise && whole.noise->seed != automatic_seed) {
    noise_shift_ = whole.noise->seed - noise_seed(at(0, 0), automatic_seed);
  }
}

const Simulation& ScanSimulations::at(std::int64_t scan, std::int64_t window) {
  current_.observation = observation_of(whole_.observation, schedule_, scan, window);
  if (current_.noise) current_.noise->seed = noise_seed(current_, automatic_seed) + noise_shift_;
  if (const auto& table = whole_.gain_table; table && table->times > 1) {
    const std::int64_t times = current_.observation.times, each = std::ssize(table->values) / table->times;
    const auto first = table->values.begin() + offsets_[scan].earlier_times * each;
    current_.gain_table = GainTable{times, table->frequency_hz, table->feeds, {first, first + times * each}};
  }
  return current_;
}

VisibilityHeader ScanSimulations::header(FloatWidth precision) {
  VisibilityHeader header = make_header(at(0, 0), precision);
  header.rows = rows_per_time(whole_) * count_times(schedule_.scans);
  header.frequency_hz.clear();
  header.channel_width_hz.clear();
  header.antenna_sigma_jy.clear();
  for (std::int64_t window = 0; window < std::ssize(schedule_.windows); ++window) {
    append_window(make_header(at(0, window), precision), header);
  }
  for (std::vector<float>& spectrum : header.antenna_sigma_jy) {
    if (std::ranges::count(spectrum, spectrum.front()) == std::ssize(spectrum)) spectrum.resize(1);
  }
  return header;
}

}  // namespace detail

Simulation instrument_at(const Simulation& simulation, const Schedule& schedule, std::int64_t time,
                         std::int64_t channel) {
  detail::ScanSimulations scans(simulation, schedule);
  detail::require(
      time >= 0 && time < count_times(schedule.scans) && channel >= 0 && channel < count_channels(schedule.windows),
      "the schedule has no time ", time, " in a channel ", channel);
  std::int64_t scan = 0, window = 0;
  for (; time >= schedule.scans[scan].times; ++scan) time -= schedule.scans[scan].times;
  for (; channel >= schedule.windows[window].channels; ++window) channel -= schedule.windows[window].channels;
  Simulation one = scans.at(scan, window);
  if (one.pointing_errors) {
    detail::check_instrument(one, FloatWidth::double_precision);
    one.pointing_errors = PointingErrors{detail::pointing_offsets_rad(one, time, scans.offset(scan))};
  }
  one.sky = {};
  one.gain_table.reset();
  one.random_gains.reset();
  one.noise.reset();
  Observation& observation = one.observation;
  observation.start = add_seconds(observation.start, static_cast<double>(time) * observation.integration_s);
  observation.first_frequency_hz = detail::channel_frequency_hz(observation, channel);
  observation.times = observation.channels = 1;
  return one;
}

}  // namespace fringekit
