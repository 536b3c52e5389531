#pragma once

// Runs other programs, and measures them from their start to their exit.

#include <string>
#include <string_view>
#include <vector>

namespace fringekit::perf {

/// A program, which is looked for on the PATH unless it has a slash, and then its arguments.
using Command = std::vector<std::string>;

struct ProcessUsage {
  double seconds = 0;
  double peak_memory_bytes = 0;  ///< The most that was resident at once.
};

/// The path of the `fringekit` that lies beside this program.
std::string fringekit_program();

/// Runs `command` with its standard output sent to standard error. Throws unless it ends with status 0.
void run_process(const Command& command);

/// Does the same, and returns what the process took.
///
/// Linux starts a new process's peak memory at that of its parent, which here may hold a GPU's runtime and the arrays
/// of earlier benchmarks. So this starts a fresh copy of this program, with `measure_flag` before the command. Its
/// `main` must pass the command to `measure_for_parent` before it does anything else.
ProcessUsage measure_process(const Command& command);

inline constexpr std::string_view measure_flag = "--measure-process";

/// Runs `command`, writes its usage to standard output for `measure_process`, and returns an exit status.
int measure_for_parent(const Command& command);

}  // namespace fringekit::perf
