#include "cli/crashes.hpp"

#include <dlfcn.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <string_view>

#include "cli/outputs.hpp"
#include "fringekit/io/crash_report.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit::cli {
namespace {

std::array<struct sigaction, NSIG> earlier_actions{};
std::terminate_handler earlier_terminate = nullptr;
bool has_wide_vectors = false;

bool print(std::string_view text) { return write(STDERR_FILENO, text.data(), text.size()) >= 0; }

/// A fault has a positive code, and `abort` signals its own thread. Anything else was sent by `kill`.
bool is_own_fault(const siginfo_t& info) {
  return info.si_code > 0 || (info.si_code == SI_TKILL && info.si_pid == getpid());
}

bool is_file_library(void* address) {
  Dl_info object{};
  if (dladdr(address, &object) == 0 || object.dli_fname == nullptr) return false;
  const std::string_view path = object.dli_fname, name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libcasa_") || name.starts_with("libhdf5");
}

/// Whether this thread is inside a call to casacore or HDF5, and not in fringekit's own code between such calls.
bool is_inside_file_library() {
  bool found = false;
  const auto look = [](_Unwind_Context* frame, void* result) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (!is_file_library(reinterpret_cast<void*>(_Unwind_GetIP(frame)))) return _URC_NO_REASON;
    *static_cast<bool*>(result) = true;
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(look, &found);
  return found;
}

/// Returns the file that the crashing thread was working on, if a library crashed on it.
FileInUse file_to_blame() {
  // A stack that cannot be walked faults again and comes back here. Damaged objects send a library to such addresses.
  thread_local volatile bool is_walking = false;
  const FileInUse file = file_in_use();
  if (file.path == nullptr || is_walking) return file;
  is_walking = true;
  const bool inside = is_inside_file_library();
  is_walking = false;
  return inside ? file : FileInUse{};
}

void on_crash(int signal, siginfo_t* info, void* /*context*/) {
  remove_unfinished_outputs();
  constexpr std::string_view wrong_processor =
      "fringekit: error: this processor seems to lack an instruction that the program was compiled for; "
      "build it on this machine, or with -DFRINGEKIT_NATIVE=OFF\n";
  if (signal == SIGILL && has_wide_vectors && is_own_fault(*info) && print(wrong_processor)) _exit(1);
  if (const FileInUse file = is_own_fault(*info) ? file_to_blame() : FileInUse{}; file.path != nullptr) {
    const bool reading = !file.writing;
    const char* const fault = reading ? ": is probably damaged: the library that reads it crashed\n"
                                      : ": cannot be written: the disk or a quota may be full\n";
    if (print("fringekit: error: ") && print(file.path) && print(fault)) _exit(reading ? 2 : 1);
  }
  sigaction(signal, &earlier_actions[signal], nullptr);
  std::raise(signal);
}

/// casacore throws from its destructors, and the usual handler would add lines of its own.
[[noreturn]] void on_terminate() {
  if (file_to_blame().path == nullptr) earlier_terminate();
  std::abort();
}

}  // namespace

void handle_crashes() {
  has_wide_vectors = !build_info().vectors.empty();
  struct sigaction action {};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    sigaction(signal, &action, &earlier_actions[signal]);
  earlier_terminate = std::set_terminate(on_terminate);
}

}  // namespace fringekit::cli
