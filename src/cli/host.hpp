#pragma once

#include <string>

namespace fringekit::cli {

/// Another program that runs the commands in its own process, as Python does. While one lives, the commands leave
/// standard error and the signals' handlers alone, and call these functions instead. There is at most one at a time.
class Host {
 public:
  Host();
  virtual ~Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  virtual void say(const std::string& message) = 0;
  virtual void show_progress(const std::string& activity, double fraction) = 0;

  /// Called wherever a command can stop.
  virtual void throw_if_stopping() = 0;
};

/// Null in the fringekit program.
Host* host();

}  // namespace fringekit::cli
