#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/crashes.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit::cli {
namespace {

constexpr int input_fault = 2;
constexpr int other_fault = 1;

void run(const PrintCommand& command) { std::fputs(command.text.c_str(), stdout); }

int fail(int status, const std::string& problem) {
  say("error: " + problem);
  return status;
}

/// Only the first rank runs a command whose work cannot be shared.
void run_on_ranks(const Command& command) {
  const Ranks& ranks = launched_ranks();
  const bool shared = std::holds_alternative<SimulateCommand>(command) ||
                      std::holds_alternative<ImageCommand>(command) || std::holds_alternative<PredictCommand>(command);
  if (shared || ranks.rank() == 0) std::visit([](const auto& chosen) { run(chosen); }, command);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw Error("standard output cannot be written");
}

int run_program(int count, const char* const* arguments) {
  // MPI keeps running until any error has been printed, since a launcher may kill the first rank once another has
  // ended.
  std::optional<Launch> launch;
  // A job uses one stream, and NVIDIA's driver starts and stops 0.1 s sooner with one queue than with its usual eight.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  try {
    launch.emplace();
    if (launched_ranks().rank() > 0) fall_silent();
    say_each_warning_once();
    handle_crashes();
    // Passing the limit on a file's size is then an ordinary failure to write.
    std::signal(SIGXFSZ, SIG_IGN);
    launched_ranks().collectively([&] { run_on_ranks(parse_arguments(count, arguments)); });
    return 0;
  } catch (const InputError& error) {
    return fail(input_fault, error.what());
  } catch (const std::bad_alloc&) {
    return fail(other_fault, "out of memory; try a lower --max-memory");
  } catch (const std::exception& error) {
    return fail(other_fault, error.what());
  }
}

}  // namespace
}  // namespace fringekit::cli

int main(int argc, char** argv) { return fringekit::cli::run_program(argc, argv); }
