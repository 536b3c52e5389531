#include "fringekit/pipeline/schedule.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "pipeline/simulate/fixtures.hpp"

namespace fringekit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class ScheduleRecording final : public ScheduleSink {
 public:
  void set_schedule(const Schedule& schedule) override { fields = std::ssize(schedule.fields); }
  void begin(const VisibilityHeader& header) override { all.begin(header); }
  void write(const VisibilityBlock<float>& block) override { all.write(block); }
  void write(const VisibilityBlock<double>& block) override { all.write(block); }
  void finish() override { all.finish(); }

  std::int64_t fields = 0;
  Recording all;
};

class Schedules : public testing::Test {
 protected:
  Schedules() {
    const Direction centre = simulation.observation.phase_centre;
    simulation.sky = random_sky(centre, 6, true);
    simulation.beams = {AiryBeam{13.5, 0}};
    simulation.observation.integration_s = 8;
    schedule.fields = {{"a", centre}, {"b", {centre.ra_rad + 0.004, centre.dec_rad - 0.002}}};
    schedule.windows = {{"wide", 1e9, 1e6, 3}, {"falling", 1.4e9, -2e5, 5}};
    schedule.scans = {{0, 0, 2}, {1, 32, 3}, {0, 80, 2}};
  }

  Recording run() const {
    ScheduleRecording sink;
    simulate(simulation, schedule, sink, options);
    EXPECT_EQ(sink.fields, 2);
    return sink.all;
  }

  /// Compares a scan in a window with the rows of `alone` from `first_time` on.
  void expect_scan(const Recording& all, std::size_t scan, std::size_t window, const Recording& alone,
                   std::int64_t first_time) const {
    const std::int64_t earlier = count_times({schedule.scans.begin(), schedule.scans.begin() + std::ptrdiff_t(scan)});
    const std::int64_t first_channel = window == 0 ? 0 : schedule.windows[0].channels;
    double error = 0;
    for (std::int64_t row = 0; row < schedule.scans[scan].times * baselines; ++row) {
      for (std::int64_t k = 0; k < 4 * schedule.windows[window].channels; ++k) {
        const auto correlation = static_cast<int>(k % 4);
        error = std::max(error, std::abs(all.at(earlier * baselines + row, first_channel + k / 4, correlation) -
                                         alone.at(first_time * baselines + row, k / 4, correlation)));
      }
    }
    EXPECT_LT(error, 1e-9) << "scan " << scan << ", window " << window;
  }

  static constexpr std::int64_t baselines = 10;
  Simulation simulation = small_observation(5);
  Schedule schedule;
  RunOptions options = run_options(FloatWidth::double_precision);
};

TEST_F(Schedules, GainsPointingAndTheIonosphereGoOnThroughTheGaps) {
  simulation.random_gains = RandomGains{0.1, 0.3, 44};
  simulation.pointing_errors = PointingErrors{{}, 60 * arcsecond};
  simulation.ionosphere = Ionosphere{Turbulence{.diffractive_scale_m = 2e3, .wind_m_per_s = {100, 30}, .mean_tecu = 9}};
  const Recording all = run();
  for (std::size_t scan = 0; scan < 3; ++scan) {
    for (std::size_t window = 0; window < 2; ++window) {
      Simulation unbroken = simulation;
      unbroken.observation = observation_of(simulation.observation, schedule, std::int64_t(scan), std::int64_t(window));
      unbroken.observation.start = simulation.observation.start;
      unbroken.observation.times = 12;
      expect_scan(all, scan, window, record(unbroken, options), std::llround(schedule.scans[scan].start_s / 8));
    }
  }
}

TEST_F(Schedules, JitterAndAGainTableFollowTheIntegrationsThatAreWritten) {
  schedule.scans = {{0, 0, 2}, {1, 16, 3}, {0, 40, 2}};
  simulation.pointing_errors = PointingErrors{{}, 0, 120 * arcsecond};
  GainTable& table = simulation.gain_table.emplace(GainTable{7, {}, 1, {}});
  for (int k = 0; k < 7 * 5; ++k) table.values.push_back(std::polar(1 + 0.01 * k, 0.1 * k));
  const Recording all = run();
  Simulation unbroken = simulation;
  unbroken.observation = observation_of(simulation.observation, schedule, 1, 1);
  unbroken.observation.start = simulation.observation.start;
  unbroken.observation.times = 7;
  expect_scan(all, 1, 1, record(unbroken, options), 2);

  const BeamMapSettings pixels{.size = 4, .antenna = 2};
  const BeamMap scheduled = map_beam(instrument_at(simulation, schedule, 3, 4), pixels);
  const BeamMap plain = map_beam(unbroken, {.size = 4, .antenna = 2, .time = 3, .channel = 1});
  for (std::size_t k = 0; k < plain.jones.size(); ++k) EXPECT_LT(std::abs(scheduled.jones[k] - plain.jones[k]), 1e-6);
}

TEST_F(Schedules, APlainSinkTakesOneFieldOnly) {
  MemoryVisibilities<double> memory;
  EXPECT_THAT([&] { simulate(simulation, schedule, memory, options); },
              ThrowsMessage<InputError>(HasSubstr("only a ScheduleSink")));
  schedule.scans[1].field = 0;
  const Recording all = run();
  schedule.fields.pop_back();
  simulate(simulation, schedule, memory, options);
  EXPECT_THAT(all.vis, testing::ElementsAreArray(memory.vis().begin(), memory.vis().end()));
}

TEST_F(Schedules, FaultsAreNamedBeforeTheSinkIsBegun) {
  const auto expect_refused = [&](auto& member, auto value, const char* words) {
    const auto before = std::exchange(member, value);
    ScheduleRecording sink;
    EXPECT_THAT([&] { simulate(simulation, schedule, sink, options); }, ThrowsMessage<InputError>(HasSubstr(words)));
    EXPECT_FALSE(sink.all.begun);
    member = before;
  };
  expect_refused(schedule.scans, std::vector<Scan>{}, "at least one field and one scan");
  expect_refused(schedule.scans[2].field, 2, "scan 3 has the field 2");
  expect_refused(schedule.scans[2].start_s, 50.0, "scan 3 starts 6 s before scan 2 ends");
  expect_refused(schedule.scans[1].start_s, std::nan(""), "scan 2 starts");
  expect_refused(schedule.scans[1].times, 0, "scan 2 has 0 integrations");
  expect_refused(schedule.fields[1].name, "a", "two fields are named 'a'");
  expect_refused(schedule.fields[1].centre.dec_rad, 2.0, "scan 2, window wide: the phase centre");
  expect_refused(schedule.windows[1], schedule.windows[0], "same channels");
  expect_refused(schedule.windows[1].channel_width_hz, -1e9, "window falling: channel_width_hz");
  expect_refused(simulation.gain_table, GainTable{12, {}, 1, {}}, "the scans' 7 integrations");
}

}  // namespace
}  // namespace fringekit::test
