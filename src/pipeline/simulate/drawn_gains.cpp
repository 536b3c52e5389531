#include <algorithm>
#include <set>

#include "fringekit/astro/time.hpp"
#include "fringekit/pipeline/gains.hpp"
#include "operators/scene/checks.hpp"
#include "operators/solutions/solution_grid.hpp"
#include "pipeline/simulate/scan_simulations.hpp"

namespace fringekit {
namespace detail {
namespace {

constexpr std::int64_t most_gains = std::int64_t{1} << 27;

/// The axes of the gains. One along which they do not change has only the observation's first entry.
struct GainAxes {
  GainAxes(const Simulation& simulation, const Schedule& schedule)
      : has_times((simulation.gain_table && simulation.gain_table->times > 1) ||
                  (simulation.random_gains && simulation.random_gains->interval_s > 0)),
        has_channels(simulation.gain_table && simulation.gain_table->frequency_hz.size() > 1),
        scans(has_times ? std::ssize(schedule.scans) : 1),
        windows(has_channels ? std::ssize(schedule.windows) : 1) {}

  std::int64_t times(const Observation& observation) const { return has_times ? observation.times : 1; }
  std::int64_t channels(const Observation& observation) const { return has_channels ? observation.channels : 1; }

  bool has_times;
  bool has_channels;
  std::int64_t scans;
  std::int64_t windows;
};

/// A table with its axes, and room for its values.
SolutionTable blank_table(ScanSimulations& parts, const GainAxes& axes) {
  SolutionTable table{"", SolutionKind::amplitude, {"POINTING"}};
  std::set<double> frequency_hz;
  for (std::int64_t window = 0; window < axes.windows; ++window) {
    const Simulation& part = parts.at(0, window);
    check_instrument(part, FloatWidth::double_precision);
    for (std::int64_t k = 0; k < axes.channels(part.observation); ++k) {
      frequency_hz.insert(channel_frequency_hz(part.observation, k));
    }
  }
  table.frequency_hz.assign(frequency_hz.begin(), frequency_hz.end());
  for (std::int64_t scan = 0; scan < axes.scans; ++scan) {
    const Observation& observation = parts.at(scan, 0).observation;
    for (std::int64_t time = 0; time < axes.times(observation); ++time) {
      const double middle_s = (static_cast<double>(time) + 0.5) * observation.integration_s;
      table.time_mjd_s.push_back(mjd_seconds(add_seconds(observation.start, middle_s)));
    }
  }
  const Simulation& first = parts.at(0, 0);
  for (const Antenna& antenna : first.telescope.antennas) table.antennas.push_back(antenna.name);
  // In scalar mode the simulator takes the first feed's.
  table.polarisations = first.observation.polarisation == Polarisation::scalar ? 1 : 2;
  table.circular = first.observation.polarisation == Polarisation::circular;
  const std::int64_t count = std::ssize(table.time_mjd_s) * std::ssize(frequency_hz) * std::ssize(table.antennas);
  require(count <= most_gains, "there are gains for ", count, " times, channels and antennas; at most ", most_gains,
          " can be written");
  table.values.resize(count * table.polarisations);
  return table;
}

/// Fills in one scan's gains in one window.
void take_gains(const Simulation& part, const ScanOffset& offset, const GainAxes& axes, SolutionTable& amplitudes,
                SolutionTable& phases) {
  const std::vector<double>& all_hz = amplitudes.frequency_hz;
  const std::int64_t antennas = std::ssize(amplitudes.antennas), feeds = amplitudes.polarisations;
  const std::int64_t channels = axes.channels(part.observation);
  for (std::int64_t time = 0; time < axes.times(part.observation); ++time) {
    const std::vector<std::complex<double>> gains = antenna_gains(part, time, 0, channels, offset);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const auto entry =
          std::ranges::lower_bound(all_hz, channel_frequency_hz(part.observation, channel)) - all_hz.begin();
      const std::int64_t first = ((offset.earlier_times + time) * std::ssize(all_hz) + entry) * antennas * feeds;
      for (std::int64_t k = 0; k < antennas * feeds; ++k) {
        const std::complex<double>& gain = gains[2 * (channel * antennas + k / feeds) + k % feeds];
        amplitudes.values[first + k] = std::abs(gain);
        phases.values[first + k] = std::arg(gain);
      }
    }
  }
}

}  // namespace
}  // namespace detail

Solutions drawn_gains(const Simulation& simulation, const Schedule& schedule) {
  using namespace detail;
  require(has_gains(simulation), "there are no gains to write; give gains.amplitude_rms or gains.phase_rms_deg");
  ScanSimulations parts(simulation, schedule);
  const GainAxes axes(simulation, schedule);
  Solutions solutions{std::vector<SolutionTable>(2, blank_table(parts, axes))};
  SolutionTable &amplitudes = solutions.tables.front(), &phases = solutions.tables.back();
  amplitudes.name = "amplitude000";
  phases.name = "phase000";
  phases.kind = SolutionKind::phase;
  for (std::int64_t scan = 0; scan < axes.scans; ++scan) {
    for (std::int64_t window = 0; window < axes.windows; ++window) {
      take_gains(parts.at(scan, window), parts.offset(scan), axes, amplitudes, phases);
    }
  }
  check_solutions(solutions);
  return solutions;
}

Solutions drawn_gains(const Simulation& simulation) {
  detail::check_instrument(simulation, FloatWidth::double_precision);
  const Observation& observation = simulation.observation;
  const SpectralWindow window{"", observation.first_frequency_hz, observation.channel_width_hz, observation.channels};
  return drawn_gains(simulation, {{Field{"", observation.phase_centre}}, {window}, {Scan{0, 0, observation.times}}});
}

}  // namespace fringekit
