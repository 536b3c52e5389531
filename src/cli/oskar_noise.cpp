#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "cli/oskar_settings.hpp"
#include "fringekit/core/error.hpp"
#include "io/instrument/folder.hpp"
#include "io/instrument/number_table.hpp"
#include "io/text/fields.hpp"

namespace fringekit::cli {
namespace {

namespace fs = std::filesystem;
using detail::Folder;
using detail::NumberTable;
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
    return stepped(ini.number(key + "/start", not_negative), ini.number(key + "/inc", not_negative),
                   ini.integer(key + "/number", 1, most_times_or_channels));
  }
  inputs.push_back(from == 'D' ? ini.path(key + "/file") : top.require({"noise_frequencies.txt"}));
  return NumberTable(inputs.back(), {{"frequency"}}).column(0);
}

Values read_rms_file(const fs::path& file, std::size_t count, Paths& inputs) {
  const NumberTable table(inputs.emplace_back(file), {{"rms"}});
  table.require_rows(count, "frequency of the noise");
  for (std::size_t row = 0; row < count; ++row) {
    if (table[row][0] < 0) table.fail(row, "expected a standard deviation of 0 Jy or more");
  }
  return table.column(0);
}

/// A list for each subfolder, or one for all.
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

}  // namespace

Noise read_oskar_noise(const OskarIni& ini, const Simulation& simulation, Paths& inputs) {
  const Observation& observation = simulation.observation;
  if (observation.autocorrelations) {
    ini.unsupported("interferometer/noise/enable", "OSKAR's noise in auto-correlations, which adds the system's power");
  }
  Noise noise;
  const std::string seed_key = "interferometer/noise/seed";
  noise.seed =
      detail::lower_case(ini.text(seed_key)) == "time" ? std::random_device()() : ini.integer(seed_key, 0, UINT32_MAX);
  noise.frequency_hz = channel_frequencies_hz(observation);

  const Folder top(ini.path("telescope/input_directory"));
  const Values listed_hz = read_frequencies(ini, top, noise.frequency_hz, inputs);
  const std::vector<Values> rms_jy = read_rms(ini, top, listed_hz.size(), inputs);
  std::vector<std::size_t> nearest(noise.frequency_hz.size());
  for (std::size_t k = 0; k < nearest.size(); ++k) {
    const auto distance = [&](double hz) { return std::abs(hz - noise.frequency_hz[k]); };
    const bool same = k < listed_hz.size() && distance(listed_hz[k]) == 0;
    nearest[k] = same ? k : std::ranges::min_element(listed_hz, {}, distance) - listed_hz.begin();
  }
  // In scalar mode OSKAR's one correlation stands for the mean of two.
  const double samples = (observation.polarisation == Polarisation::scalar ? 1 : 2) * observation.channel_width_hz *
                         observation.integration_s;
  for (const Antenna& station : simulation.telescope.antennas) {
    const Values& own_jy = rms_jy[rms_jy.size() == 1 ? 0 : station.type];
    for (const std::size_t index : nearest) noise.table_sefd_jy.push_back(own_jy[index] * std::sqrt(samples));
    if (rms_jy.size() == 1) break;
  }
  detail::warn(fmt::format("{}: the noise has OSKAR's level, but other random numbers",
                           ini.where("interferometer/noise/enable")));
  return noise;
}

}  // namespace fringekit::cli
