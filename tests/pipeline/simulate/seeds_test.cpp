#include <gtest/gtest.h>

#include <functional>

#include "pipeline/simulate/fixtures.hpp"

namespace fringekit::test {
namespace {

using Change = std::function<void(Simulation&)>;

std::vector<Sample> samples_after(
    Simulation simulation, const Change& change = [](Simulation&) {}) {
  change(simulation);
  return record(simulation, {}).vis;
}

/// The largest correlation of the two at any shift of up to `reach` samples.
double largest_correlation(const std::vector<Sample>& one, const std::vector<Sample>& other, std::int64_t reach) {
  const std::int64_t count = std::min(std::ssize(one), std::ssize(other)) - reach;
  double largest = 0;
  for (std::int64_t shift = 0; shift <= reach; ++shift) {
    Sample product;
    double power = 0;
    for (std::int64_t k = 0; k < count; ++k) {
      product += one[k + shift] * std::conj(other[k]);
      power += std::abs(one[k + shift]) * std::abs(other[k]);
    }
    largest = std::max(largest, std::abs(product) / power);
  }
  return largest;
}

void next_day(Simulation& simulation) { simulation.observation.start.day += 1; }

void next_channel(Simulation& simulation) {
  simulation.observation.first_frequency_hz += simulation.observation.channel_width_hz;
}

TEST(AutomaticSeeds, NoiseRepeatsButIsIndependentBetweenObservations) {
  Simulation simulation = small_observation();
  simulation.observation.times = 12;
  simulation.noise = Noise{450};
  const std::vector<Sample> noise = samples_after(simulation);
  EXPECT_EQ(samples_after(simulation), noise);
  const RunOptions tight = run_options(FloatWidth::single_precision, check_simulation(simulation).memory_bytes - 1);
  const Recording pieces = record(simulation, tight);
  EXPECT_GT(pieces.blocks.size(), 1U);
  EXPECT_EQ(pieces.vis, noise);
  const std::vector<Change> changes{
      next_day,
      next_channel,
      [](Simulation& other) { other.observation.start = add_seconds(other.observation.start, 60); },
      [](Simulation& other) { other.observation.times += 1; },
      [](Simulation& other) { other.observation.phase_centre.dec_rad += degree; },
      [](Simulation& other) { other.telescope.antennas.back().itrf_m[0] += 5; }};
  const std::int64_t samples_per_time = std::ssize(noise) / simulation.observation.times;
  for (const Change& change : changes) {
    EXPECT_LT(largest_correlation(noise, samples_after(simulation, change), samples_per_time), 0.1);
  }

  simulation.noise->seed = 0;
  EXPECT_EQ(samples_after(simulation, next_day), samples_after(simulation));
}

TEST(AutomaticSeeds, TheSkyDoesNotChangeTheNoise) {
  Simulation simulation = small_observation();
  simulation.noise = Noise{450};
  const std::vector<Sample> noise = samples_after(simulation);
  simulation.sky.sources = {source_at(simulation.observation.phase_centre, 0, 0)};
  EXPECT_NEAR(std::abs(samples_after(simulation)[0] - noise[0] - 1.0), 0, 1e-5);
}

TEST(AutomaticSeeds, BandsShareGainsAndPointingErrorsButDaysDoNot) {
  for (const bool gains : {true, false}) {
    Simulation simulation = small_observation();
    simulation.sky.sources = {source_at(simulation.observation.phase_centre, 0, 0)};
    simulation.observation.polarisation = Polarisation::scalar;
    simulation.beams = {GaussianBeam{degree, 1e9}};
    if (gains) {
      simulation.random_gains = RandomGains{0.1, 0.3};
    } else {
      simulation.pointing_errors = PointingErrors{{}, 0.3 * degree};
    }
    const std::vector<Sample> first = samples_after(simulation);
    EXPECT_LT(std::abs(samples_after(simulation, next_channel)[0] - first[1]), 1e-6);
    EXPECT_GT(std::abs(samples_after(simulation, next_day)[0] - first[0]), 1e-3);
  }
}

}  // namespace
}  // namespace fringekit::test
