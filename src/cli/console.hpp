#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

// Messages and progress, on standard error.

namespace fringekit::cli {

/// One line, which replaces a progress bar.
void say(const std::string& message);

/// For all ranks but the first, which would repeat it: no message, warning or progress is shown.
void fall_silent();

/// A run repeats the checks that were made before Kokkos started, and so their warnings.
void say_each_warning_once();

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Decides what to show of a run's progress, and when.
class ProgressText {
 public:
  ProgressText(std::string activity, bool terminal);

  /// Nothing if the last text is recent enough.
  std::optional<std::string> at(double fraction, double elapsed_s);

 private:
  std::string activity_;
  bool terminal_;
  double next_s_;
};

/// For RunOptions::progress: a bar on a terminal, an occasional line in a log.
std::function<void(double)> show_progress(const std::string& activity);

}  // namespace fringekit::cli
