#pragma once

#include <string>

namespace fringekit::detail {

/// casacore and HDF5 trust a file's structure, and crash on some kinds of damage, as casacore does on a full disk.
/// While one of these lives, its thread is marked as working on the file. Signals belong to the program, whose own
/// handler may then ask which file to name if such a library crashes.
class CrashReport {
 public:
  enum class Doing { reading, writing };

  explicit CrashReport(const std::string& file, Doing doing = Doing::reading);
  ~CrashReport();
  CrashReport(const CrashReport&) = delete;
  CrashReport& operator=(const CrashReport&) = delete;

  /// The outermost of the calling thread, or null. These three may be called by a signal handler.
  static const CrashReport* of_this_thread();
  const std::string& file() const { return file_; }
  Doing doing() const { return doing_; }

 private:
  std::string file_;
  Doing doing_;
};

}  // namespace fringekit::detail
