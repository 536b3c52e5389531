// Whole observations, each a process of its own: starting, reading and writing are inside the time.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vector>

#include "harness.hpp"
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

void observe(benchmark::State& state, ObservationKind kind, bool single) {
  const auto folder = std::filesystem::temp_directory_path() / ("fringekit_perf_" + std::to_string(getpid()));
  const auto output = folder / "out.uvh5";
  write_observation(kind, folder);
  bool ran = true;
  for ([[maybe_unused]] auto iteration : state) {
    ran = ran && run_program({"simulate", (folder / "oskar.ini").string(), "--output", output.string(), "--overwrite",
                              "--precision", single ? "single" : "double"});
  }
  report_error(state, ran ? sampled_error(kind, output) : 1, single ? 1e-4 : 1e-9);
  std::filesystem::remove_all(folder);
}

const bool registered = [] {
  for (const ObservationKind kind : {ObservationKind::dishes, ObservationKind::aperture}) {
    const std::string name = kind == ObservationKind::dishes ? "simulate/dishes/" : "simulate/aperture/";
    add_benchmark(name + "f32", [kind](benchmark::State& state) { observe(state, kind, true); });
    add_benchmark(name + "f64", [kind](benchmark::State& state) { observe(state, kind, false); });
  }
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
