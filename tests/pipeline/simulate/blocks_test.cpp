#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <set>

#include "pipeline/simulate/fixtures.hpp"
#include "support/warnings.hpp"
#include "validation/errors.hpp"

namespace fringekit::test {
namespace {

Simulation busy_observation(int antennas, int sources) {
  Simulation simulation = small_observation(antennas);
  simulation.sky = random_sky(simulation.observation.phase_centre, sources, true);
  simulation.beams = {smooth_cube(4)};
  simulation.noise = Noise{450, 7};
  simulation.observation.smearing = true;
  simulation.observation.autocorrelations = true;
  return simulation;
}

/// The lowest limit that is accepted, by bisection.
std::int64_t least_memory(const Simulation& simulation, FloatWidth precision) {
  std::int64_t refused = 0;
  std::int64_t accepted = 1024 * mebibyte;
  while (accepted - refused > 1) {
    const std::int64_t middle = (refused + accepted) / 2;
    try {
      check_simulation(simulation, run_options(precision, middle));
      accepted = middle;
    } catch (const InputError&) {
      refused = middle;
    }
  }
  return accepted;
}

/// Hands every block to a function, and keeps nothing.
class Probe : public VisibilitySink {
 public:
  explicit Probe(std::function<void()> on_block) : on_block_(std::move(on_block)) {}
  void begin(const VisibilityHeader&) override {}
  void write(const VisibilityBlock<float>&) override { on_block_(); }
  void write(const VisibilityBlock<double>&) override { on_block_(); }
  void finish() override { finished = true; }

  bool finished = false;

 private:
  std::function<void()> on_block_;
};

TEST(Blocks, NoBitDependsOnTheMemoryLimit) {
  Simulation simulation = busy_observation(14, 40);
  simulation.observation.times = 5;
  simulation.observation.channels = 7;
  for (const FloatWidth precision : precisions) {
    const Recording whole = record(simulation, run_options(precision));
    ASSERT_EQ(whole.blocks.size(), 1U);
    const std::int64_t least = least_memory(simulation, precision);
    const std::int64_t most = check_simulation(simulation, run_options(precision)).memory_bytes;
    std::set<std::size_t> block_counts;
    for (const double share : {0.0, 0.05, 0.1, 0.25, 0.5, 0.9}) {
      const auto limit = least + static_cast<std::int64_t>(share * static_cast<double>(most - least));
      const Recording pieces = record(simulation, run_options(precision, limit));
      EXPECT_EQ(std::memcmp(pieces.vis.data(), whole.vis.data(), whole.vis.size() * sizeof(Sample)), 0) << share;
      for (std::size_t row = 0; row < whole.rows.size(); ++row)
        EXPECT_EQ(pieces.rows[row].uvw_m, whole.rows[row].uvw_m);
      EXPECT_LE(check_simulation(simulation, run_options(precision, limit)).memory_bytes, limit);
      block_counts.insert(pieces.blocks.size());
    }
    EXPECT_GE(block_counts.size(), 5U);
    EXPECT_TRUE(block_counts.contains(35));
  }
}

void expect_same_bits_in_any_bands(const Simulation& simulation) {
  for (const FloatWidth precision : precisions) {
    const Recording whole = record(simulation, run_options(precision));
    const std::int64_t least = least_memory(simulation, precision);
    const std::int64_t most = check_simulation(simulation, run_options(precision)).memory_bytes;
    std::set<std::size_t> block_counts{whole.blocks.size()};
    for (const std::int64_t tenths : {0, 2, 4, 7, 9}) {
      const Recording pieces = record(simulation, run_options(precision, least + tenths * (most - least) / 10));
      EXPECT_EQ(std::memcmp(pieces.vis.data(), whole.vis.data(), whole.vis.size() * sizeof(Sample)), 0) << tenths;
      block_counts.insert(pieces.blocks.size());
    }
    EXPECT_GE(block_counts.size(), 4U);
  }
}

TEST(Blocks, NoBitDependsOnWhereTheBandIsCut) {
  const CapturedWarnings warnings;
  Simulation simulation = busy_observation(6, 150);
  simulation.observation.times = 2;
  simulation.observation.channels = 41;
  simulation.observation.channel_width_hz = 4e5;
  simulation.random_gains = RandomGains{0.1, 0.1, 60, 1};
  simulation.sky.sources[2].rotation_measure_rad_per_m2 = 10;
  const ApertureArray station{random_layout(4, 3, 1), {}};
  for (const Beam& beam :
       std::vector<Beam>{AiryBeam{13.5, 0}, station, smooth_field(), smooth_cube(2), squinting_taper()}) {
    simulation.beams = {beam};
    simulation.observation.drift = std::holds_alternative<FieldBeam>(beam);
    if (std::holds_alternative<TabulatedBeam>(beam)) simulation.pointing_errors = PointingErrors{{}, 1e-3, 1e-3, 2};
    expect_same_bits_in_any_bands(simulation);
  }

  // Here groups of channels share the matrices of their Jones terms.
  simulation.telescope = small_observation(17).telescope;
  simulation.sky.sources[2].rotation_measure_rad_per_m2 = 0;
  simulation.pointing_errors.reset();
  simulation.beams = {station};
  expect_same_bits_in_any_bands(simulation);
}

TEST(Blocks, SixtyFourAntennasRunIn32MiB) {
  const ApertureArray station{random_layout(256, 20, 1), {}};
  for (const FloatWidth precision : precisions) {
    for (const Beam& beam : std::vector<Beam>{NoBeam{}, smooth_cube(1), smooth_cube(2), smooth_cube(4), station}) {
      Simulation simulation = busy_observation(64, 8000);
      simulation.observation.channels = 20;
      simulation.beams = {beam};
      EXPECT_LE(check_simulation(simulation, run_options(precision, 32 * mebibyte)).memory_bytes, 32 * mebibyte);
    }
  }
}

TEST(Blocks, TheHeapStaysWithinTheLimit) {
  const auto heap_bytes = [] {
    const auto heap = mallinfo2();
    return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
  };
  Simulation simulation = busy_observation(64, 2);
  simulation.observation.channels = 150;
  simulation.observation.channel_width_hz = 1e5;
  for (const FloatWidth precision : precisions) {
    std::int64_t peak = 0;
    Probe probe([&] { peak = std::max(peak, heap_bytes()); });
    // A first run loads the kernels, which on a GPU takes heap of the driver's own.
    simulate(busy_observation(64, 2), probe, run_options(precision));
    peak = 0;
    const std::int64_t before = heap_bytes();
    const SimulationSummary summary = simulate(simulation, probe, run_options(precision, 32 * mebibyte));
    EXPECT_GT(2 * summary.output_bytes, 32 * mebibyte);
    EXPECT_LE(peak - before, 32 * mebibyte);
  }
}

TEST(Blocks, ALongObservationNeedsNoMoreMemory) {
  Simulation simulation = small_observation(64);
  simulation.sky = random_sky(simulation.observation.phase_centre, 69'000, false);
  simulation.observation.channels = 766;
  simulation.observation.channel_width_hz = 1e5;
  simulation.observation.integration_s = 1;
  RunOptions options;
  options.sky_method = SkyMethod::direct;
  const SimulationSummary brief = check_simulation(simulation, options);
  simulation.observation.times = 400;
  const SimulationSummary summary = check_simulation(simulation, options);
  EXPECT_EQ(summary.output_bytes, std::int64_t{2016} * 400 * 766 * 4 * 8);
  EXPECT_EQ(summary.memory_bytes, brief.memory_bytes);
  EXPECT_LT(summary.memory_bytes, 256 * mebibyte);
}

TEST(Blocks, TheRunGoesOnWhileABlockIsWritten) {
  const Simulation simulation = busy_observation(3, 2);
  std::promise<void> moved_on;
  const std::shared_future<void> signal = moved_on.get_future();
  Probe probe([&] { EXPECT_EQ(signal.wait_for(std::chrono::seconds(30)), std::future_status::ready); });
  std::vector<double> fractions;
  RunOptions options = run_options(precisions[0], least_memory(simulation, precisions[0]));
  options.progress = [&](double fraction) {
    if (fractions.empty()) moved_on.set_value();
    fractions.push_back(fraction);
  };
  simulate(simulation, probe, options);
  ASSERT_EQ(fractions.size(), 12U);
  for (std::size_t block = 0; block < 12; ++block) EXPECT_DOUBLE_EQ(fractions[block], (block + 1.0) / 12);
}

TEST(Blocks, AnExceptionEndsTheRunUnfinished) {
  const Simulation simulation = busy_observation(3, 2);
  RunOptions options = run_options(precisions[0], least_memory(simulation, precisions[0]));
  for (const int failing : {1, 12}) {
    int writes = 0;
    Probe full_disk([&] {
      if (++writes == failing) throw std::overflow_error("no space");
    });
    EXPECT_THROW(simulate(simulation, full_disk, options), std::overflow_error);
    EXPECT_EQ(writes, failing);
    EXPECT_FALSE(full_disk.finished);
  }
  options.progress = [](double) { throw std::underflow_error("interrupted"); };
  Probe interrupted([] {});
  EXPECT_THROW(simulate(simulation, interrupted, options), std::underflow_error);
  EXPECT_FALSE(interrupted.finished);
}

class ThermalNoise : public testing::Test {
 protected:
  ThermalNoise() {
    simulation.noise = Noise{450, 1};
    simulation.observation.times = 20;
    simulation.observation.channels = 32;
  }

  const CapturedWarnings warnings;
  const double sigma_jy = 450 / std::sqrt(2 * 4e6 * 60);
  Simulation simulation = small_observation(10);
};

TEST_F(ThermalNoise, IsWhiteAndNormalWithTheRadiometersSigma) {
  const std::vector<Sample> noise = record(simulation, {}).vis;
  const auto count = static_cast<double>(noise.size());
  const auto mean = [&](std::size_t lag, const auto& statistic) {
    double sum = 0;
    for (std::size_t k = 0; k < noise.size(); ++k) {
      sum += statistic(noise[k] / sigma_jy, noise[(k + lag) % noise.size()] / sigma_jy);
    }
    return sum / count;
  };
  const double five_sigma = 5 / std::sqrt(count);
  EXPECT_NEAR(mean(0, [](Sample a, Sample) { return a.real(); }), 0, five_sigma);
  EXPECT_NEAR(mean(0, [](Sample a, Sample) { return a.real() * a.real(); }), 1, five_sigma * std::sqrt(2));
  EXPECT_NEAR(mean(0, [](Sample a, Sample) { return a.imag() * a.imag(); }), 1, five_sigma * std::sqrt(2));
  EXPECT_NEAR(mean(0, [](Sample a, Sample) { return a.real() * a.imag(); }), 0, five_sigma);
  EXPECT_NEAR(mean(0, [](Sample a, Sample) { return std::pow(a.imag(), 4); }), 3, five_sigma * std::sqrt(96));
  for (const std::size_t lag : {1, 3, 4, 4 * 32, 4 * 32 * 45}) {
    EXPECT_NEAR(mean(lag, [](Sample a, Sample b) { return a.real() * b.real(); }), 0, five_sigma) << lag;
  }
}

TEST_F(ThermalNoise, DiffersInEveryBlock) {
  const FloatWidth precision = FloatWidth::double_precision;
  const Recording run = record(simulation, run_options(precision, least_memory(simulation, precision)));
  EXPECT_EQ(run.blocks.size(), 20U * 32);
  std::set<double> values;
  for (const Sample& sample : run.vis) values.insert(sample.real());
  EXPECT_EQ(values.size(), run.vis.size());
}

TEST_F(ThermalNoise, FollowsTheSeedAloneAndAddsToTheSky) {
  const RunOptions options = run_options(FloatWidth::double_precision);
  std::vector<Sample> noise = record(simulation, options).vis;
  EXPECT_LE(relative_max_error(record(simulation, {}).vis, noise), 1e-7);
  simulation.noise->seed += std::uint64_t{1} << 40;
  EXPECT_NEAR(relative_l2_error(record(simulation, options).vis, noise), std::sqrt(2), 0.02);

  simulation.noise->seed = 1;
  simulation.sky = random_sky(simulation.observation.phase_centre, 2, true);
  std::vector<Sample> expected = direct_sum(simulation);
  std::transform(expected.begin(), expected.end(), noise.begin(), expected.begin(), std::plus<>());
  EXPECT_LE(relative_max_error(record(simulation, options).vis, expected), 1e-10);
}

TEST_F(ThermalNoise, LeavesAutocorrelationsHermitian) {
  simulation = busy_observation(4, 5);
  const Recording run = record(simulation, {});
  const std::vector<Sample> quiet = direct_sum(simulation);
  int autocorrelations = 0;
  for (std::int64_t row = 0; row < run.header.rows; ++row) {
    if (run.rows[row].antenna1 != run.rows[row].antenna2) continue;
    ++autocorrelations;
    EXPECT_EQ(run.at(row, 0, 0).imag(), 0);
    EXPECT_EQ(run.at(row, 0, 3).imag(), 0);
    EXPECT_EQ(run.at(row, 0, 1), std::conj(run.at(row, 0, 2)));
    EXPECT_GT(std::abs(run.at(row, 0, 0) - quiet[row * 16]), sigma_jy / 1000);
  }
  EXPECT_EQ(autocorrelations, 12);
}

}  // namespace
}  // namespace fringekit::test
