#include "cli/crashes.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <string_view>

#include "cli/outputs.hpp"
#include "io/sets/crash_report.hpp"

namespace fringekit::cli {
namespace {

using detail::CrashReport;

std::array<struct sigaction, NSIG> earlier_actions{};
std::terminate_handler earlier_terminate = nullptr;

bool print(std::string_view text) { return write(STDERR_FILENO, text.data(), text.size()) >= 0; }

/// A fault has a positive code, and `abort` signals its own thread. Anything else was sent by `kill`.
bool is_own_fault(const siginfo_t& info) {
  return info.si_code > 0 || (info.si_code == SI_TKILL && info.si_pid == getpid());
}

void on_crash(int signal, siginfo_t* info, void* /*context*/) {
  remove_unfinished_outputs();
  if (const CrashReport* report = CrashReport::of_this_thread(); report != nullptr && is_own_fault(*info)) {
    const bool reading = report->doing() == CrashReport::Doing::reading;
    const char* const fault = reading ? ": is probably damaged: the library that reads it crashed\n"
                                      : ": cannot be written: the disk or a quota may be full\n";
    if (print("fringekit: error: ") && print(report->file()) && print(fault)) _exit(reading ? 2 : 1);
  }
  sigaction(signal, &earlier_actions[signal], nullptr);
  std::raise(signal);
}

/// casacore throws from its destructors, and the usual handler would add lines of its own.
[[noreturn]] void on_terminate() {
  if (CrashReport::of_this_thread() == nullptr) earlier_terminate();
  std::abort();
}

}  // namespace

void handle_crashes() {
  struct sigaction action {};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) sigaction(signal, &action, &earlier_actions[signal]);
  earlier_terminate = std::set_terminate(on_terminate);
}

}  // namespace fringekit::cli
