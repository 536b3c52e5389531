#include "operators/scene/corruptions.hpp"

#include <algorithm>
#include <random>

#include "beam/dishes.hpp"
#include "fringekit/astro/projection.hpp"
#include "fringekit/random/xorwow.hpp"
#include "model/nearest.hpp"

namespace fringekit::detail {
namespace {

// Noise takes a sequence for each row. These lie far above, so one seed may serve all three.
constexpr std::uint64_t first_gain_sequence = std::uint64_t{1} << 62;
constexpr std::uint64_t first_pointing_sequence = std::uint64_t{1} << 63;

/// Gathers numbers into a seed. They are rounded first, so that the last bits of a machine's sines do not change it.
class SeedMixer {
 public:
  /// Starts from the array and the start of the observation.
  explicit SeedMixer(const Simulation& simulation) {
    const JulianDate& start = simulation.observation.start;
    add(((start.day - 2451545) + start.fraction) * 86400, 1e-3);
    for (const Antenna& antenna : simulation.telescope.antennas) {
      for (const double metres : antenna.itrf_m) add(metres, 1e-2);
    }
  }

  void add(double value, double unit) {
    // A number that was typed in decimals does not lie on a boundary with this offset.
    const auto whole = static_cast<std::uint64_t>(std::llround(value / unit + 1 / pi));
    for (const int shift : {0, 32}) words_.push_back(static_cast<std::uint32_t>(whole >> shift));
  }

  std::uint64_t seed() const {
    // The standard fixes the algorithm of seed_seq.
    std::array<std::uint32_t, 2> halves{};
    std::seed_seq(words_.begin(), words_.end()).generate(halves.begin(), halves.end());
    return std::uint64_t{halves[0]} << 32 | halves[1];
  }

 private:
  std::vector<std::uint32_t> words_;
};

/// (antenna, feed).
std::vector<std::complex<double>> drawn_gains(const Simulation& simulation, std::int64_t time,
                                              const ScanOffset& offset) {
  std::vector<std::complex<double>> gains(2 * simulation.telescope.antennas.size(), 1);
  if (!simulation.random_gains) return gains;
  const RandomGains& random = *simulation.random_gains;
  const double integration_s = simulation.observation.integration_s;
  const double middle_s = (static_cast<double>(offset.earlier_times + time) + 0.5) * integration_s + offset.idle_s;
  const double interval = random.interval_s > 0 ? middle_s / std::max(random.interval_s, integration_s) : 0;
  RandomState state = make_random_state(instrument_seed(simulation, random.seed),
                                        first_gain_sequence + static_cast<std::uint64_t>(interval));
  for (std::complex<double>& gain : gains) {
    const Complex<double> draw = draw_normal_pair<double>(state);
    gain = (1 + random.amplitude_rms * draw.real()) * std::polar(1.0, random.phase_rms_rad * draw.imag());
  }
  return gains;
}

}  // namespace

std::vector<ScanOffset> scan_offsets(const std::vector<Scan>& scans, double integration_s) {
  std::vector<ScanOffset> offsets;
  offsets.reserve(scans.size());
  std::int64_t earlier = 0;
  for (const Scan& scan : scans) {
    offsets.push_back({earlier, scan.start_s - static_cast<double>(earlier) * integration_s});
    earlier += scan.times;
  }
  return offsets;
}

std::uint64_t instrument_seed(const Simulation& simulation, std::uint64_t seed) {
  return seed == automatic_seed ? SeedMixer(simulation).seed() : seed;
}

std::uint64_t noise_seed(const Simulation& simulation, std::uint64_t seed) {
  if (seed != automatic_seed) return seed;
  const Observation& observation = simulation.observation;
  SeedMixer mixer(simulation);
  if (!observation.drift) {
    for (const double cosine : unit_vector(observation.phase_centre)) mixer.add(cosine, 1e-9);
  }
  mixer.add(observation.integration_s, 1e-9);
  for (const double hz : {observation.first_frequency_hz, observation.channel_width_hz}) mixer.add(hz, 1e-3);
  for (const Index count : {observation.times, observation.channels, rows_per_time(simulation)}) {
    mixer.add(static_cast<double>(count), 1);
  }
  return mixer.seed();
}

std::vector<std::array<double, 2>> pointing_offsets_rad(const Simulation& simulation, std::int64_t time,
                                                        const ScanOffset& offset) {
  std::vector<std::array<double, 2>> offsets(simulation.telescope.antennas.size());
  if (!simulation.pointing_errors) return offsets;
  const PointingErrors& errors = *simulation.pointing_errors;
  if (!errors.offset_rad.empty()) offsets = errors.offset_rad;
  const std::uint64_t seed = instrument_seed(simulation, errors.seed);
  const auto add_draws = [&](double rms_rad, std::int64_t sequence) {
    RandomState state = make_random_state(seed, first_pointing_sequence + sequence);
    for (auto& angles : offsets) {
      const Complex<double> draw = draw_normal_pair<double>(state);
      angles[0] += rms_rad * draw.real();
      angles[1] += rms_rad * draw.imag();
    }
  };
  add_draws(errors.constant_rms_rad, 0);
  add_draws(errors.jitter_rms_rad, 1 + offset.earlier_times + time);
  return offsets;
}

std::vector<std::complex<double>> antenna_gains(const Simulation& simulation, std::int64_t time,
                                                std::int64_t first_channel, std::int64_t channels,
                                                const ScanOffset& offset) {
  const std::vector<std::complex<double>> drawn = drawn_gains(simulation, time, offset);
  const Index feeds = std::ssize(drawn);
  std::vector<std::complex<double>> gains;
  for (Index channel = 0; channel < channels; ++channel) gains.insert(gains.end(), drawn.begin(), drawn.end());
  if (!simulation.gain_table) return gains;

  const GainTable& table = *simulation.gain_table;
  const Index first_entry = (table.times > 1 ? time : 0) * std::max<Index>(std::ssize(table.frequency_hz), 1);
  std::vector<double> frequency_hz(channels);
  for (Index k = 0; k < channels; ++k)
    frequency_hz[k] = channel_frequency_hz(simulation.observation, first_channel + k);
  const std::vector<std::size_t> entries = nearest_entries(table.frequency_hz, frequency_hz);
  for (Index k = 0; k < channels * feeds; ++k) {
    gains[k] *= table.values[((first_entry + entries[k / feeds]) * feeds + k % feeds) / (table.feeds == 1 ? 2 : 1)];
  }
  return gains;
}

double root_sigma(const Simulation& simulation, const Noise& noise, std::int64_t antenna, std::int64_t channel) {
  const Observation& observation = simulation.observation;
  double sefd_jy = noise.sefd_jy;
  if (!noise.table_sefd_jy.empty()) {
    const Index columns = std::max<Index>(std::ssize(noise.frequency_hz), 1);
    const Index first = std::ssize(noise.table_sefd_jy) > columns ? antenna * columns : 0;
    const Blend blend = blend_at(noise.frequency_hz.data(), columns, channel_frequency_hz(observation, channel));
    const double* const row = &noise.table_sefd_jy[first];
    sefd_jy = row[blend.lower] + blend.along * (row[blend.upper] - row[blend.lower]);
  }
  return std::sqrt(sefd_jy / std::sqrt(2 * std::abs(observation.channel_width_hz) * observation.integration_s));
}

}  // namespace fringekit::detail
