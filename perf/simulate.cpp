// Whole observations, each a process of its own: starting, reading and writing are inside the time.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "cases.hpp"
#include "observations.hpp"

namespace fringekit::perf {
namespace {

/// Runs the program that lies beside this one, and tells whether it succeeded.
bool run_program(std::vector<std::string> words) {
  words.insert(words.begin(), std::filesystem::read_symlink("/proc/self/exe").replace_filename("fringekit").string());
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t k = 0; k < words.size(); ++k) arguments[k] = words[k].data();
  pid_t child = 0;
  int status = 0;
  return posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

void observe(benchmark::State& state, const ObservationSize& size, bool single) {
  const ScratchFolder folder;
  const auto output = folder.path / "out.uvh5";
  write_observation(size, folder.path);
  bool ran = true;
  for ([[maybe_unused]] auto iteration : state) {
    ran = ran && run_program({"simulate", (folder.path / "oskar.ini").string(), "--output", output.string(),
                              "--overwrite", "--precision", single ? "single" : "double"});
  }
  state.counters["terms"] = size.terms();
  report_error(state, ran ? sampled_error(simulation_of(size), output) : 1, single ? 1e-4 : 1e-9);
}

void add(const std::string& name, const ObservationSize& size) {
  const Cost cost{size.terms() * 5e-9, std::min(2e9, 4 * size.samples() * 64)};
  add_benchmark(name + "/f32", cost, [size](benchmark::State& state) { observe(state, size, true); });
  add_benchmark(name + "/f64", cost, [size](benchmark::State& state) { observe(state, size, false); });
}

[[maybe_unused]] const bool registered = [] {
  add("simulate/dishes", {64, 4e3, 0, 16384, 0.02, 1.4e9, 2e5, 256, 64});
  add("simulate/aperture", {512, 35e3, 256, 65536, 0.1, 1.5e8, 1e5, 16, 8});
  add(quick + "simulate/dishes", {24, 4e3, 0, 1024, 0.02, 1.4e9, 2e5, 16, 8});
  add(quick + "simulate/aperture", {24, 35e3, 32, 512, 0.1, 1.5e8, 1e5, 16, 4});
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
