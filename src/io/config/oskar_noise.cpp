#include <fmt/format.h>

#include <cmath>
#include <random>

#include "fringekit/core/error.hpp"
#include "io/config/oskar_settings.hpp"
#include "io/instrument/folder.hpp"
#include "io/instrument/number_table.hpp"
#include "io/text/fields.hpp"
#include "model/nearest.hpp"

namespace fringekit::detail::config {
namespace {

namespace fs = std::filesystem;
using Values = std::vector<double>;

Values stepped(double first, double step, std::size_t count) {
  Values values(count);
  for (std::size_t k = 0; k < count; ++k) values[k] = first + static_cast<double>(k) * step;
  return values;
}

Values read_frequencies(const OskarIni& ini, const Folder& top, const Values& channels_hz, Paths& inputs) {
  const std::string key = "interferometer/noise/freq";
  const char from = ini.option(key, {"Telescope model", "Observation settings", "Data file", "Range"});
  if (from == 'O') return channels_hz;
  if (from == 'R') {
    const std::int64_t count = ini.integer(key + "/number", 1, most_times_or_channels);
    // One level serves every channel, whatever its frequency.
    if (count == 1) return {channels_hz.front()};
    const double step_hz = ini.number(key + "/inc", not_negative);
    if (step_hz > 0 && step_hz < narrowest_usual_channel_hz) ini.refuse(key + "/inc", "a step in Hz, and not in MHz");
    return stepped(ini.frequency_hz(key + "/start", not_negative), step_hz, count);
  }
  inputs.push_back(from == 'D' ? ini.path(key + "/file") : top.require({"noise_frequencies.txt"}));
  const NumberTable table(inputs.back(), {{"frequency", {}, "freq frequency", Quantity::frequency}});
  for (std::size_t row = 0; table.rows() > 1 && row < table.rows(); ++row) {
    if (table[row][0] < min_frequency_hz) table.fail(row, "expected a radio frequency in Hz, and not in MHz or GHz");
  }
  return table.column(0);
}

Values read_rms_file(const fs::path& file, std::size_t count, Paths& inputs) {
  const NumberTable table(inputs.emplace_back(file), {{"rms", {}, "rms", Quantity::flux}});
  table.require_rows(count, "frequency of the noise");
  for (std::size_t row = 0; row < count; ++row) {
    if (table[row][0] < 0) table.fail(row, "expected a standard deviation of 0 Jy or more");
  }
  return table.column(0);
}

/// Returns a list of noise levels for each station's subfolder, or one list for all stations.
std::vector<Values> read_rms(const OskarIni& ini, const Folder& top, std::size_t count, Paths& inputs) {
  const std::string key = "interferometer/noise/rms";
  const char from = ini.option(key, {"Telescope model", "Data file", "Range"});
  if (from == 'D') return {read_rms_file(ini.path(key + "/file"), count, inputs)};
  if (from == 'R') {
    // OSKAR's range stops one step short of its end.
    const double start = ini.number(key + "/start", not_negative);
    return {stepped(start, (ini.number(key + "/end", not_negative) - start) / static_cast<double>(count), count)};
  }
  if (top.children().empty()) return {read_rms_file(top.require({"rms.txt"}), count, inputs)};
  std::vector<Values> lists;
  for (const fs::path& child : top.children()) {
    const auto own = Folder(child).find({"rms.txt"});
    lists.push_back(read_rms_file(own ? *own : top.require({"rms.txt"}), count, inputs));
  }
  return lists;
}

std::uint64_t read_seed(OskarIni& ini) {
  const std::string key = "interferometer/noise/seed";
  if (lower_case(ini.text(key)) == "time") {
    ini.replace(key, std::to_string(std::random_device()()));
    warn(fmt::format("{}: the seed is drawn afresh; to repeat, resume or share this run, add --set {}={}",
                     ini.where(key), key, ini.text(key)));
  }
  return ini.integer(key, 0, UINT32_MAX);
}

}  // namespace

Noise read_oskar_noise(OskarIni& ini, const Simulation& simulation, Paths& inputs) {
  const Observation& observation = simulation.observation;
  if (observation.autocorrelations) {
    ini.unsupported("interferometer/noise/enable", "OSKAR's noise in auto-correlations, which adds the system's power");
  }
  Noise noise;
  noise.seed = read_seed(ini);
  noise.frequency_hz = channel_frequencies_hz(observation);

  const Folder top(ini.path("telescope/input_directory"));
  const Values listed_hz = read_frequencies(ini, top, noise.frequency_hz, inputs);
  const std::vector<Values> rms_jy = read_rms(ini, top, listed_hz.size(), inputs);
  const std::vector<std::size_t> nearest = nearest_entries(listed_hz, noise.frequency_hz);
  // In scalar mode OSKAR's one correlation stands for the mean of two.
  const double samples = (observation.polarisation == Polarisation::scalar ? 1 : 2) * observation.channel_width_hz *
                         observation.integration_s;
  for (const Antenna& station : simulation.telescope.antennas) {
    const Values& own_jy = rms_jy[rms_jy.size() == 1 ? 0 : station.type];
    for (const std::size_t index : nearest) noise.table_sefd_jy.push_back(own_jy[index] * std::sqrt(samples));
    if (rms_jy.size() == 1) break;
  }
  warn(fmt::format("{}: the noise has OSKAR's level, but other random numbers",
                   ini.where("interferometer/noise/enable")));
  return noise;
}

}  // namespace fringekit::detail::config
