#include "fringekit/pipeline/gains.hpp"

#include <algorithm>

#include "fringekit/astro/time.hpp"
#include "operators/scene/checks.hpp"
#include "operators/scene/corruptions.hpp"
#include "operators/solutions/solution_grid.hpp"

namespace fringekit {

Solutions drawn_gains(const Simulation& simulation) {
  using namespace detail;
  check_instrument(simulation, FloatWidth::double_precision);
  require(has_gains(simulation), "there are no gains to write; give gains.amplitude_rms or gains.phase_rms_deg");
  const Observation& observation = simulation.observation;
  const auto& table = simulation.gain_table;
  const bool changes =
      (table && table->times > 1) || (simulation.random_gains && simulation.random_gains->interval_s > 0);
  const std::int64_t times = changes ? observation.times : 1, antennas = std::ssize(simulation.telescope.antennas);
  const std::int64_t channels = table && table->frequency_hz.size() > 1 ? observation.channels : 1;
  constexpr std::int64_t most_gains = std::int64_t{1} << 27;
  require(times * channels * antennas <= most_gains, "there are gains for ", times * channels * antennas,
          " times, channels and antennas; at most ", most_gains, " can be written");

  SolutionTable amplitudes{"amplitude000", SolutionKind::amplitude, {"POINTING"}};
  for (const Antenna& antenna : simulation.telescope.antennas) amplitudes.antennas.push_back(antenna.name);
  // In scalar mode the simulator takes the first feed's.
  amplitudes.polarisations = observation.polarisation == Polarisation::scalar ? 1 : 2;
  amplitudes.circular = observation.polarisation == Polarisation::circular;
  const auto rising = [&](std::int64_t k) { return observation.channel_width_hz < 0 ? channels - 1 - k : k; };
  for (std::int64_t k = 0; k < channels; ++k)
    amplitudes.frequency_hz.push_back(channel_frequency_hz(observation, rising(k)));
  std::vector<double> phases_rad;
  for (std::int64_t time = 0; time < times; ++time) {
    const double middle_s = (static_cast<double>(time) + 0.5) * observation.integration_s;
    amplitudes.time_mjd_s.push_back(mjd_seconds(add_seconds(observation.start, middle_s)));
    const std::vector<std::complex<double>> gains = antenna_gains(simulation, time, 0, channels);
    for (std::int64_t k = 0; k < channels * antennas; ++k) {
      for (int feed = 0; feed < amplitudes.polarisations; ++feed) {
        const std::complex<double>& gain = gains[2 * (rising(k / antennas) * antennas + k % antennas) + feed];
        amplitudes.values.push_back(std::abs(gain));
        phases_rad.push_back(std::arg(gain));
      }
    }
  }
  Solutions solutions{{amplitudes, std::move(amplitudes)}};
  SolutionTable& phases = solutions.tables.back();
  phases.name = "phase000";
  phases.kind = SolutionKind::phase;
  phases.values = std::move(phases_rad);
  check_solutions(solutions);
  return solutions;
}

}  // namespace fringekit
