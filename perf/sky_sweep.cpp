// Whether the automatic choice between summing a sky and drawing it is the right one, from 10 to 1e8 sources. The time
// is that of `simulate` in memory with that choice, and the counters have the times of the two methods.

#include <algorithm>
#include <cmath>
#include <future>
#include <thread>

#include "cases.hpp"
#include "fringekit/astro/projection.hpp"
#include "job_inputs.hpp"
#include "validation/direct_sum.hpp"
#include "workloads.hpp"

namespace fringekit::perf {
namespace {

/// Keeps the first and the last sample, and the largest of a few rows.
class EndSamples final : public VisibilitySink {
 public:
  void begin(const VisibilityHeader& /*header*/) override { largest = 0; }
  void write(const VisibilityBlock<double>& block) override { keep(block); }
  void write(const VisibilityBlock<float>& block) override { keep(block); }
  void finish() override {}

  std::array<test::Sample, 2> ends;
  double largest = 0;

 private:
  template <class Real>
  void keep(const VisibilityBlock<Real>& block) {
    if (block.range.first_row == 0 && block.range.first_channel == 0) ends[0] = block.vis.front();
    ends[1] = block.vis.back();
    for (std::size_t k = 0; k < block.vis.size(); k += std::size_t{4} * 1009)
      largest = std::max<double>(largest, std::abs(block.vis[k]));
  }
};

/// Over the sphere in a drift scan, and otherwise over the field's disc.
Source source_of(std::int64_t k, bool drift) {
  Source source;
  const double radius = 0.012 * std::sqrt(fraction(k, 2)), bearing = 2 * pi * fraction(k, 3);
  const Vector3 lmn{radius * std::sin(bearing), radius * std::cos(bearing), std::sqrt(1 - radius * radius)};
  source.direction = drift
                         ? Direction{bearing, std::asin(2 * fraction(k, 2) - 1)}
                         : direction_along(project(detail::transposed(detail::tangent_axes(0, declination_rad)), lmn));
  source.stokes_jy[0] = 0.01 * std::pow(1 - 0.9999 * fraction(k, 5), -2.0 / 3);
  source.reference_frequency_hz = drift ? 1.5e8 : 1.3e9;
  source.spectral_terms = {fraction(k, 29) - 1.2};
  return source;
}

/// Returns `work(first, end)` for one range of the sources on each of the host's threads.
template <class Work>
auto on_each_thread(std::int64_t sources, const Work& work) {
  const std::int64_t threads = std::max(std::thread::hardware_concurrency(), 1U);
  std::vector<std::future<decltype(work(0, 0))>> parts(threads);
  for (std::int64_t k = 0; k < threads; ++k) {
    parts[k] = std::async(std::launch::async, work, sources * k / threads, sources * (k + 1) / threads);
  }
  return parts;
}

Sky sky_of(std::int64_t sources, bool drift) {
  Sky sky;
  const auto make = [drift](std::int64_t first, std::int64_t end) {
    SourceArrays arrays;
    for (std::int64_t k = first; k < end; ++k) arrays.push_back(source_of(k, drift));
    return arrays;
  };
  for (auto& part : on_each_thread(sources, make)) sky.arrays.append(part.get());
  return sky;
}

/// The samples of `EndSamples`, from a few thousand sources at a time.
std::array<test::Sample, 2> exact_ends(const Simulation& without_sky, std::int64_t sources) {
  const auto sum = [&](std::int64_t first, std::int64_t end) {
    Simulation part = without_sky;
    const Observation& observation = part.observation;
    const std::size_t last = part.telescope.antennas.size() - 1;
    std::array<test::Sample, 2> ends;
    while (first < end) {
      part.sky.sources.clear();
      while (first < end && part.sky.sources.size() < 10'000)
        part.sky.sources.push_back(source_of(first++, observation.drift));
      ends[0] += test::Integration(part, 0).visibility(0, 1, 0).front();
      ends[1] +=
          test::Integration(part, observation.times - 1).visibility(last - 1, last, observation.channels - 1).back();
    }
    return ends;
  };
  std::array<test::Sample, 2> total;
  for (auto& part : on_each_thread(sources, sum)) std::ranges::transform(part.get(), total, total.begin(), std::plus());
  return total;
}

void sweep(benchmark::State& state, const FieldSize& size, bool drift, std::int64_t sources) {
  Simulation simulation = drift ? drift_simulation(size) : field_simulation(size, false);
  const std::array<test::Sample, 2> exact = exact_ends(simulation, sources);
  EndSamples sink;
  SkyShares shares;
  const auto seconds_with = [&](SkyMethod method) {
    RunOptions options;
    options.sky_method = method;
    const SimulationSummary summary = simulate(simulation, sink, options);
    shares = summary.sky;
    return summary.times.total_s;
  };
  const auto best_of_three = [&](SkyMethod method) {
    const double first_s = seconds_with(method);
    return first_s > 1 ? first_s : std::min({first_s, seconds_with(method), seconds_with(method)});
  };

  // The direct sum's time grows in proportion to the sources, so it is taken on a part of a sky that would take long.
  std::int64_t summed = std::min<std::int64_t>(sources, 1000);
  double direct_s = 0;
  for (;; summed = std::min(sources, 10 * summed)) {
    simulation.sky = sky_of(summed, drift);
    direct_s = best_of_three(SkyMethod::direct);
    if (summed == sources || direct_s > 0.5) break;
  }
  direct_s *= static_cast<double>(sources) / static_cast<double>(summed);
  simulation.sky = sky_of(sources, drift);
  const double drawn_s = best_of_three(SkyMethod::drawn);
  double chosen_s = 0;
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(chosen_s = best_of_three(SkyMethod::automatic));

  state.counters["direct_ms"] = 1e3 * direct_s;
  state.counters["drawn_ms"] = 1e3 * drawn_s;
  state.counters["slowdown"] = chosen_s / std::min(direct_s, drawn_s);
  state.counters["drawn_sources"] = static_cast<double>(shares.drawn);
  const double error = std::max(std::abs(sink.ends[0] - exact[0]), std::abs(sink.ends[1] - exact[1]));
  report_error(state, error / sink.largest, 1e-5);
}

void add_sweep(const std::string& prefix, const FieldSize& size, bool drift, std::int64_t most) {
  for (std::int64_t sources = 10; sources <= most; sources *= 10) {
    const auto count = static_cast<double>(sources);
    const Cost cost{1e-5 * size.samples() + 1e-5 * count, 100 * size.samples() + 50 * count};
    add_self_timed_benchmark(prefix + std::to_string(sources), cost,
                             [=](benchmark::State& state) { sweep(state, size, drift, sources); });
  }
}

[[maybe_unused]] const bool registered = [] {
  add_sweep("sweep/sky/field/", {.dishes = 64, .radius_m = 4e3, .sources = 0, .channels = 64, .times = 60}, false,
            100'000'000);
  add_sweep("sweep/sky/drift/", {.dishes = 350, .radius_m = 0, .sources = 0, .channels = 64, .times = 2}, true,
            10'000'000);
  add_sweep(quick + "sweep/sky/field/", {.dishes = 32, .radius_m = 250, .sources = 0, .channels = 16, .times = 12},
            false, 10'000);
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
