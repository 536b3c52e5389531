#include "process.hpp"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <system_error>

namespace fringekit::perf {
namespace {

std::filesystem::path this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

/// Runs `command` with `output` as its standard output. Returns nothing if it does not end with status 0.
std::optional<ProcessUsage> spawn_and_wait(Command command, int output) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  int status = 0;
  rusage usage{};
  const bool succeeded = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0 &&
                         wait4(child, &status, 0, &usage) == child && status == 0;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  posix_spawn_file_actions_destroy(&actions);
  if (!succeeded) return std::nullopt;
  return ProcessUsage{elapsed.count(), 1024 * static_cast<double>(usage.ru_maxrss)};
}

[[noreturn]] void throw_failure(const Command& command) {
  std::string message = "this failed:";
  for (const std::string& word : command) message.append(" ").append(word);
  throw std::runtime_error(message);
}

}  // namespace

std::string fringekit_program() { return this_program().replace_filename("fringekit"); }

void run_process(const Command& command) {
  if (!spawn_and_wait(command, STDERR_FILENO)) throw_failure(command);
}

ProcessUsage measure_process(const Command& command) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> report(std::tmpfile(), std::fclose);
  if (!report) throw std::system_error(errno, std::generic_category(), "cannot make a temporary file");
  Command measured{this_program(), std::string(measure_flag)};
  measured.insert(measured.end(), command.begin(), command.end());
  const int descriptor = fileno(report.get());
  ProcessUsage usage;
  if (!spawn_and_wait(measured, descriptor) || pread(descriptor, &usage, sizeof usage, 0) != sizeof usage) {
    throw_failure(command);
  }
  return usage;
}

int measure_for_parent(const Command& command) {
  const std::optional<ProcessUsage> usage = spawn_and_wait(command, STDERR_FILENO);
  return usage && write(STDOUT_FILENO, &*usage, sizeof *usage) == sizeof *usage ? 0 : 1;
}

}  // namespace fringekit::perf
