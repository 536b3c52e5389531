#include <gmock/gmock.h>

#include <map>

#include "embedding/audit.hpp"
#include "fringekit/pipeline.hpp"
#include "fringekit/stream/device.hpp"
#include "pipeline/simulate/fixtures.hpp"
#include "support/profiling.hpp"
#include "support/warnings.hpp"

namespace fringekit::test {
namespace {

using Exec = Kokkos::DefaultExecutionSpace;
using testing::HasSubstr;

template <class Real>
class Arrays : public testing::Test {
 protected:
  static constexpr FloatWidth precision =
      std::is_same_v<Real, float> ? FloatWidth::single_precision : FloatWidth::double_precision;
  const double tolerance = by_width(precision, 1e-5, 1e-10);
  const CapturedWarnings warnings;
  RunOptions options = run_options(precision);
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Arrays, Precisions);

Simulation observation_with(const Beam& beam, bool polarised = true, Index channels = 9) {
  Simulation simulation = small_observation();
  simulation.sky = random_sky(simulation.observation.phase_centre, 12, polarised);
  simulation.observation.channels = channels;
  simulation.observation.channel_width_hz = 1e6;
  simulation.observation.smearing = true;
  simulation.beams = {beam};
  return simulation;
}

/// Every way in which the sky can be summed, with everything that a configuration can hold.
std::map<std::string, Simulation> instruments() {
  const GaussianBeam round{2 * degree, 1e9};
  std::map<std::string, Simulation> all{{"none", observation_with(NoBeam{})},
                                        {"shared", observation_with(round)},
                                        {"shared and unpolarised", observation_with(round, false)},
                                        {"few channels", observation_with(round, true, 3)},
                                        {"taper", observation_with(squinting_taper())},
                                        {"cube", observation_with(smooth_cube(4))},
                                        {"field", observation_with(smooth_field(), true, 3)},
                                        {"station", observation_with(ApertureArray{random_layout(8, 5, 1), {}})}};
  Simulation& errors = all["errors"] = observation_with(round, false);
  errors.pointing_errors = PointingErrors{{}, 0.1 * degree, 0.05 * degree, 3};
  errors.random_gains = RandomGains{0.1, 0.3, errors.observation.integration_s, 4};
  errors.telescope.antennas[2].position_error_m = {0.1, -0.2, 0.05};
  errors.observation.autocorrelations = true;
  Simulation& mounts = all["mounts"] = observation_with(AiryBeam{13.5, 1});
  mounts.telescope.antennas[1].mount = Mount::equatorial;
  mounts.telescope.antennas[3].feed_angle_rad = 0.4;
  mounts.observation.polarisation = Polarisation::circular;
  mounts.observation.higher_antenna_first = true;
  mounts.observation.filter = {500, 2500, true};
  all["drift"] = observation_with(AiryBeam{2, 0});
  all["drift"].observation.drift = true;
  all["scalar"] = errors;
  all["scalar"].observation.polarisation = Polarisation::scalar;
  all["OSKAR"] = observation_with(ApertureArray{random_layout(8, 5, 1), {}});
  all["OSKAR"].observation.conventions = Conventions::oskar;
  return all;
}

template <class View>
auto on_host(const View& view) {
  const auto copy = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace{}, view);
  return std::vector(copy.data(), copy.data() + copy.size());
}

template <class Real>
std::vector<Sample> samples_of(const DeviceVisibilities<Real>& data) {
  std::vector<Sample> samples;
  for (const Complex<Real>& value : on_host(data.vis)) samples.emplace_back(value.real(), value.imag());
  return samples;
}

template <class Real>
std::vector<Sample> samples_of(const MemoryVisibilities<Real>& data) {
  return {data.vis().begin(), data.vis().end()};
}

double largest(const std::vector<Sample>& samples) {
  double most = 0;
  for (const Sample& sample : samples) most = std::abs(sample) <= most ? most : std::abs(sample);
  return most;
}

double largest_difference(std::vector<Sample> first, const std::vector<Sample>& second) {
  for (std::size_t k = 0; k < first.size(); ++k) first[k] -= second.at(k);
  return largest(first);
}

TYPED_TEST(Arrays, HoldTheBitsWeightsAndFlagsThatASinkGets) {
  Simulation simulation = instruments()["mounts"];
  simulation.noise = Noise{0, 5, {}, {400, 410, 420, 430, 440, 450, 460}};
  const Recording expected = record(simulation, this->options);
  // In several blocks, which split the band.
  for (SimulationSummary plan; plan.blocks <= simulation.observation.times;) {
    plan = check_simulation(simulation, this->options);
    this->options.max_memory_bytes = plan.memory_bytes - 1;
  }
  MemoryVisibilities<TypeParam> host;
  simulate(simulation, host, this->options);
  DeviceVisibilities<TypeParam> device(Exec(), simulation_header(simulation));
  simulate(simulation, device.arrays, this->options);

  EXPECT_EQ(samples_of(host), expected.vis);
  EXPECT_EQ(samples_of(device), expected.vis);
  const VisibilityArrays& arrays = host.arrays();
  EXPECT_THAT(on_host(device.uvw_m), testing::ElementsAreArray(arrays.uvw_m, device.uvw_m.size()));
  EXPECT_THAT(on_host(device.time), testing::ElementsAreArray(arrays.time, device.time.size()));
  EXPECT_THAT(on_host(device.weight), testing::ElementsAreArray(arrays.weight, device.vis.size()));
  EXPECT_THAT(on_host(device.flagged), testing::ElementsAreArray(arrays.flagged, device.vis.size()));
  EXPECT_THAT(on_host(device.flagged), testing::IsSupersetOf({0, 1}));
  const double variance = 400.0 * 410 / (2 * 1e6 * simulation.observation.integration_s);
  EXPECT_NEAR(arrays.weight[0] * variance, 1, 1e-6);
  EXPECT_EQ(arrays.uvw_m[4], expected.rows[1].uvw_m[1]);
}

TYPED_TEST(Arrays, HoldAScheduleThatPredictionRepeats) {
  Simulation simulation = instruments()["errors"];
  simulation.observation.times = 0;
  const Schedule schedule{{{"field", simulation.observation.phase_centre}},
                          {{"low", 1e9, 1e6, 3}, {"high", 1.4e9, 1e6, 5}},
                          {{0, 0, 2}, {0, 5 * simulation.observation.integration_s, 3}}};
  Recording expected;
  simulate(simulation, schedule, expected, this->options);
  DeviceVisibilities<TypeParam> device(Exec(), simulation_header(simulation, schedule));
  simulate(simulation, schedule, device.arrays, this->options);
  EXPECT_EQ(samples_of(device), expected.vis);

  predict(simulation.sky, device.arrays, ColumnMode::subtract, instrument_of(simulation, schedule), this->options);
  EXPECT_LT(largest(samples_of(device)), this->tolerance * largest(expected.vis));
  const auto names_the_schedule = testing::ThrowsMessage<InputError>(HasSubstr("schedule"));
  EXPECT_THAT([&] { instrument_of(simulation); }, names_the_schedule);
  EXPECT_THAT([&] { simulation_header(simulation); }, names_the_schedule);
}

TYPED_TEST(Arrays, PredictionGivesTheSimulationWithEverythingItsInstrumentHolds) {
  for (const auto& [name, simulation] : instruments()) {
    SCOPED_TRACE(name);
    DeviceVisibilities<TypeParam> device(Exec(), simulation_header(simulation));
    simulate(simulation, device.arrays, this->options);
    const std::vector<Sample> simulated = samples_of(device);
    const double allowed = this->tolerance * largest(simulated);
    ASSERT_GT(allowed, 0);
    predict(simulation.sky, device.arrays, ColumnMode::subtract, instrument_of(simulation), this->options);
    EXPECT_LE(largest(samples_of(device)), allowed);
    predict(simulation.sky, device.arrays, ColumnMode::add, instrument_of(simulation), this->options);
    EXPECT_LE(largest_difference(samples_of(device), simulated), allowed);

    MemoryVisibilities<TypeParam> host;
    simulate(simulation, host, this->options);
    predict(simulation.sky, host.arrays(), ColumnMode::write, instrument_of(simulation), this->options);
    EXPECT_LE(largest_difference(samples_of(host), simulated), allowed);
    predict(simulation.sky, host.arrays(), ColumnMode::subtract, instrument_of(simulation), this->options);
    EXPECT_EQ(largest(samples_of(host)), 0);
  }
}

/// Whether the prediction multiplied Jones terms out for each row, instead of giving them to the correlator.
template <class Real>
bool predicts_row_by_row(const Simulation& simulation, MemoryVisibilities<Real>& data, const RunOptions& options) {
  const ProfilingLog log;
  predict(simulation.sky, data.arrays(), ColumnMode::write, instrument_of(simulation), options);
  return std::ranges::count(log.kernels(), "fringekit::scene::sum_each_row") > 0;
}

TYPED_TEST(Arrays, OnlyWholeIntegrationsGoThroughTheCorrelator) {
  for (const auto& [name, simulation] : instruments()) {
    SCOPED_TRACE(name);
    MemoryVisibilities<TypeParam> data;
    simulate(simulation, data, this->options);
    const std::vector<Sample> simulated = samples_of(data);
    const double allowed = this->tolerance * largest(simulated);
    EXPECT_FALSE(predicts_row_by_row(simulation, data, this->options));

    // One row that is not the difference of its antennas must keep its own uvw, and leave the others theirs.
    const Index row_values = std::ssize(simulated) / data.header().rows, moved = 3;
    data.arrays().uvw_m[3 * moved] += 7;
    const bool has_jones_terms = name != "none" && name != "mounts" && name != "drift" && !name.starts_with("shared");
    EXPECT_EQ(predicts_row_by_row(simulation, data, this->options), has_jones_terms);
    std::vector<Sample> predicted = samples_of(data);
    const bool is_filtered = simulated[moved * row_values] == 0.0;
    EXPECT_TRUE(is_filtered || std::abs(predicted[moved * row_values] - simulated[moved * row_values]) > allowed);
    std::copy_n(&simulated[moved * row_values], row_values, &predicted[moved * row_values]);
    EXPECT_LE(largest_difference(predicted, simulated), allowed);
  }
}

TYPED_TEST(Arrays, UnevenChannelsAndReversedRowsArePredictedAsTheyWereSimulated) {
  // A run long enough for a shared beam's own sum, a short one, and a lone channel.
  const std::vector<Index> kept{0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15};
  for (const char* name : {"shared", "errors", "taper", "drift"}) {
    SCOPED_TRACE(name);
    Simulation simulation = instruments()[name];
    simulation.observation.channels = 16;
    MemoryVisibilities<TypeParam> whole, data;
    simulate(simulation, whole, this->options);
    VisibilityHeader header = whole.header();
    header.frequency_hz.clear();
    for (const Index channel : kept) header.frequency_hz.push_back(whole.header().frequency_hz[channel]);
    header.channel_width_hz.resize(kept.size());
    data.begin(header);

    const VisibilityArrays &from = whole.arrays(), &to = data.arrays();
    std::vector<Sample> expected;
    for (Index row = 0, old = header.rows - 1; old >= 0; ++row, --old) {
      to.antenna1[row] = from.antenna2[old];
      to.antenna2[row] = from.antenna1[old];
      for (int k = 0; k < 3; ++k) to.uvw_m[3 * row + k] = -from.uvw_m[3 * old + k];
      std::copy_n(from.time + 2 * old, 2, to.time + 2 * row);
      to.integration_s[row] = from.integration_s[old];
      for (const Index channel : kept) {
        for (const Index k : {0, 2, 1, 3}) expected.emplace_back(std::conj(whole.vis()[(old * 16 + channel) * 4 + k]));
      }
    }
    predict(simulation.sky, data.arrays(), ColumnMode::write, instrument_of(simulation), this->options);
    EXPECT_LE(largest_difference(samples_of(data), expected), this->tolerance * largest(expected));
  }
}

TYPED_TEST(Arrays, InMemoryTakeTheFrameOfAModelThatReplacesThem) {
  const Simulation simulation = instruments()["mounts"];
  MemoryVisibilities<TypeParam> data;
  simulate(simulation, data, this->options);
  ASSERT_EQ(data.header().polarisation_frame, PolarisationFrame::feeds);
  predict(simulation.sky, data, {}, this->options);
  EXPECT_EQ(data.header().polarisation_frame, PolarisationFrame::sky);
  predict(simulation.sky, data.arrays(), ColumnMode::write, instrument_of(simulation), this->options);
  EXPECT_EQ(data.header().polarisation_frame, PolarisationFrame::feeds);
}

TYPED_TEST(Arrays, NoPredictedBitDependsOnWhereBlocksCutAnIntegration) {
  for (const char* name : {"shared", "errors", "station"}) {
    SCOPED_TRACE(name);
    const Simulation simulation = instruments()[name];
    MemoryVisibilities<TypeParam> data;
    simulate(simulation, data, run_options(this->precision));
    const auto predict_within = [&](Index limit) {
      Index blocks = -1;
      RunOptions options = run_options(this->precision, limit);
      options.progress = [&](double) { ++blocks; };
      predict(simulation.sky, data.arrays(), ColumnMode::write, instrument_of(simulation), options);
      return blocks;
    };
    EXPECT_EQ(predict_within(0), 1);
    const std::vector<Sample> whole = samples_of(data);
    Index refused = 0, accepted = 1024 * mebibyte, blocks = 0;
    while (accepted - refused > 4096) {
      const Index middle = (refused + accepted) / 2;
      try {
        blocks = predict_within(middle);
        accepted = middle;
        ASSERT_EQ(samples_of(data), whole) << "in " << blocks << " blocks";
      } catch (const InputError&) {
        refused = middle;
      }
    }
    EXPECT_GT(blocks, 2 * simulation.observation.times);
  }
}

TYPED_TEST(Arrays, AreSimulatedSubtractedAndImagedOnTheCallersInstanceWithoutLeavingTheDevice) {
  Simulation simulation = observation_with(GaussianBeam{2 * degree, 1e9}, false, 128);
  const Direction& centre = simulation.observation.phase_centre;
  const Sky bright = simulation.sky;
  constexpr double pixel_rad = 2 * arcsecond;
  simulation.sky.sources.push_back(source_at(centre, -5 * pixel_rad, 3 * pixel_rad));
  const Exec exec = own_instance<Exec>();
  this->options.instance = instance_of(exec);
  const ImageSettings settings{32, pixel_rad};
  ImageResult result;
  const auto run = [&](DeviceVisibilities<TypeParam>& data) {
    simulate(simulation, data.arrays, this->options);
    predict(bright, data.arrays, ColumnMode::subtract, instrument_of(simulation), this->options);
    result = make_image(data.arrays, settings, this->options);
  };
  {
    const ProfilingLog log;
    DeviceVisibilities<TypeParam> data(exec, simulation_header(simulation));
    run(data);
    // The rows and the pixels come to the host.
    EXPECT_LT(log.bytes_copied_out(), static_cast<Index>(data.vis.size() * sizeof(TypeParam)) / 4);
  }
  EXPECT_EQ(std::ranges::max_element(result.image.pixels) - result.image.pixels.begin(), (16 + 3) * 32 + 16 + 5);
  EXPECT_EQ(result.peak, std::ranges::max(result.image.pixels));
  EXPECT_NEAR(result.peak, 1, 2e-3);

  DeviceVisibilities<TypeParam> data(exec, simulation_header(simulation));
  const Audit audit = Audit::of(exec, [&] { run(data); });
  EXPECT_THAT(audit.kernels_elsewhere, testing::IsEmpty());
  EXPECT_THAT(audit.kernels, testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each(is_labelled())));
}

TYPED_TEST(Arrays, GiveOneImageFromTheHostAndTheDeviceInEitherPrecision) {
  Simulation simulation = instruments()["mounts"];
  simulation.noise = Noise{0, 5, {}, {400, 410, 420, 430, 440, 450, 460}};
  MemoryVisibilities<TypeParam> host;
  DeviceVisibilities<TypeParam> device(Exec(), simulation_header(simulation));
  simulate(simulation, host, this->options);
  simulate(simulation, device.arrays, this->options);
  ImageSettings settings{32, 4 * arcsecond, {WeightScheme::uniform}, {Correlation::i, Correlation::q}};
  settings.min_frequency_hz = host.header().frequency_hz[2];
  settings.channels_per_plane = 4;
  MemoryVisibilities<double> widened(static_cast<VisibilitySource&>(host));
  const ImageResult expected = make_image(widened, settings, run_options(FloatWidth::double_precision));
  const double most = std::ranges::max(expected.image.pixels);
  for (const FloatWidth precision : precisions) {
    for (const VisibilityArrays* arrays : {&host.arrays(), &device.arrays}) {
      const ImageResult result = make_image(*arrays, settings, run_options(precision));
      EXPECT_EQ(result.samples_used, expected.samples_used);
      EXPECT_THAT(result.image.pixels,
                  testing::Pointwise(testing::DoubleNear(2 * settings.tolerance * most), expected.image.pixels));
    }
  }
}

TEST(FaultyArrays, AreRefusedByName) {
  const CapturedWarnings warnings;
  Simulation simulation = instruments()["mounts"];
  MemoryVisibilities<float> data;
  simulate(simulation, data);
  const auto expect_refused = [&](const char* words, const auto& damage, const auto& call) {
    VisibilityArrays arrays = data.arrays();
    damage(arrays);
    EXPECT_THAT([&] { call(arrays); }, testing::ThrowsMessage<InputError>(HasSubstr(words)));
  };
  const auto simulating = [&](VisibilityArrays& arrays) { simulate(simulation, arrays); };
  const auto imaging = [](VisibilityArrays& arrays) { make_image(arrays, {32, arcsecond}); };
  const auto subtracting = [&](VisibilityArrays& arrays) { predict(simulation.sky, arrays, ColumnMode::subtract); };
  expect_refused(
      "uvw_m is null", [](VisibilityArrays& arrays) { arrays.uvw_m = nullptr; }, imaging);
  expect_refused(
      "vis is null", [](VisibilityArrays& arrays) { arrays.vis = {}; }, subtracting);
  expect_refused(
      "an array for flags", [](VisibilityArrays& arrays) { arrays.flagged = nullptr; }, simulating);
  expect_refused(
      "the shape", [](VisibilityArrays& arrays) { --arrays.header.rows; }, simulating);
  expect_refused(
      "the header has 3", [](VisibilityArrays& arrays) { arrays.header.telescope.antennas.resize(3); }, subtracting);
  expect_refused(
      "lists no antenna", [](VisibilityArrays& arrays) { arrays.header.telescope.antennas.clear(); }, subtracting);
  expect_refused(
      "'uncalib'", [](VisibilityArrays& arrays) { arrays.header.unit = "uncalib"; }, subtracting);
  // This changes the data themselves, so it comes last.
  expect_refused(
      "looks like an MJD", [](VisibilityArrays& arrays) { arrays.time[0] -= 2400000.5; }, subtracting);
}

TEST(RuntimeOnRunningKokkos, LeavesItRunning) {
  { const Runtime now, later(Runtime::Start::when_needed); }
  EXPECT_TRUE(Kokkos::is_initialized());
}

}  // namespace
}  // namespace fringekit::test
