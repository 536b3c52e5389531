// Whole observations, each a process of its own: starting, reading and writing are inside the time.

#include "cases.hpp"
#include "observations.hpp"
#include "process.hpp"

namespace fringekit::perf {
namespace {

void observe(benchmark::State& state, const ObservationSize& size, bool single) {
  const ScratchFolder folder;
  const auto output = folder.path / "out.uvh5";
  write_observation(size, folder.path);
  for ([[maybe_unused]] auto iteration : state) {
    run_process({fringekit_program(), "simulate", (folder.path / "oskar.ini").string(), "--output", output.string(),
                 "--overwrite", "--precision", single ? "single" : "double"});
  }
  state.counters["terms"] = size.terms();
  report_error(state, sampled_error(simulation_of(size), output), single ? 1e-4 : 1e-9);
}

void add(const std::string& name, const ObservationSize& size) {
  const Cost cost{size.terms() * 5e-9, std::min(2e9, 4 * size.samples() * 64)};
  add_benchmark(name + "/f32", cost, [size](benchmark::State& state) { observe(state, size, true); });
  add_benchmark(name + "/f64", cost, [size](benchmark::State& state) { observe(state, size, false); });
}

[[maybe_unused]] const bool registered = [] {
  add("simulate/dishes", {64, 4e3, 0, 16384, 0.02, 1.4e9, 2e5, 256, 64});
  add("simulate/aperture", {512, 35e3, 256, 65536, 0.1, 1.5e8, 1e5, 16, 8});
  add("simulate/screen", {512, 35e3, 256, 65536, 0.1, 1.5e8, 1e5, 16, 8, Effect::screen});
  add("simulate/waves", {512, 35e3, 256, 65536, 0.1, 1.5e8, 1e5, 16, 8, Effect::spherical_waves});
  add("simulate/turned", {512, 35e3, 256, 65536, 0.1, 1.5e8, 1e5, 16, 8, Effect::turned_dipoles});
  add(quick + "simulate/turned", {12, 35e3, 8, 128, 0.1, 1.5e8, 1e5, 16, 2, Effect::turned_dipoles});
  add(quick + "simulate/screen", {12, 35e3, 8, 128, 0.1, 1.5e8, 1e5, 16, 2, Effect::screen});
  add(quick + "simulate/waves", {12, 35e3, 8, 128, 0.1, 1.5e8, 1e5, 16, 2, Effect::spherical_waves});
  add(quick + "simulate/dishes", {24, 4e3, 0, 1024, 0.02, 1.4e9, 2e5, 16, 8});
  add(quick + "simulate/aperture", {24, 35e3, 32, 512, 0.1, 1.5e8, 1e5, 16, 4});
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
