#pragma once

#include <array>
#include <csignal>
#include <exception>
#include <string>

namespace fringekit::detail {

/// casacore and HDF5 trust a file's structure, and crash on some kinds of damage, as casacore does on a full disk.
/// While one of these lives, a crash of its thread ends the process with one line that names the file.
class CrashReport {
 public:
  /// Signals belong to the program, so nothing happens unless it sets this.
  static inline bool enabled = false;

  enum class Doing { reading, writing };

  explicit CrashReport(const std::string& file, Doing doing = Doing::reading);
  ~CrashReport();
  CrashReport(const CrashReport&) = delete;
  CrashReport& operator=(const CrashReport&) = delete;

 private:
  static constexpr std::array<int, 4> signals{SIGSEGV, SIGBUS, SIGFPE, SIGABRT};

  static void end(int signal);

  std::string line_;  // Empty if this one does nothing.
  int status_;
  std::array<struct sigaction, signals.size()> earlier_{};
  std::terminate_handler earlier_terminate_ = nullptr;
};

}  // namespace fringekit::detail
